import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0007_agents"),
        ("approvals", "0006_confirm_after"),
        ("servers", "0006_agents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="agent_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="call",
            name="agent_name",
            field=models.CharField(blank=True, max_length=60),
        ),
        migrations.AddField(
            model_name="grant",
            name="agent",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="accounts.token"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="agent",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="accounts.token"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="kind",
            field=models.CharField(choices=[("chat", "Chat"), ("hand", "Hand"), ("agent", "Agent")], max_length=10),
        ),
        migrations.AlterField("call", "fingerprint", models.CharField(blank=True, max_length=64)),
        migrations.AddIndex("call", models.Index(fields=["fingerprint", "state"], name="identical_calls")),
        migrations.AddIndex(
            "call",
            models.Index(
                condition=models.Q(("restored_at__isnull", False)),
                fields=["fingerprint", "restored_at"],
                name="restored_calls",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("agent_id__isnull", False)),
                fields=["agent_id", "state"],
                name="calls_by_agent",
            ),
        ),
    ]
