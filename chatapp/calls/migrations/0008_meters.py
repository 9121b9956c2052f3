import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0007_agents"),
        ("servers", "0006_agents"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Meter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("per", models.CharField(max_length=200)),
                ("window", models.DurationField()),
                ("endpoint", models.CharField(max_length=64)),
                ("tool", models.TextField()),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Subtotal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64)),
                ("whole", models.TextField()),
                ("declared", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="requirement",
            name="totals",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("started_at__isnull", False)),
                fields=["endpoint", "tool", "started_at"],
                name="sent_calls",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("started_at__isnull", False)),
                fields=["requester", "endpoint", "tool", "started_at"],
                name="sent_by_requester",
            ),
        ),
        migrations.AddField(
            model_name="meter",
            name="requester",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="subtotal",
            name="meter",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="approvals.meter"
            ),
        ),
        migrations.AddIndex(
            model_name="meter",
            index=models.Index(fields=["endpoint", "tool", "requester"], name="meters_by_tool"),
        ),
        migrations.AddConstraint(
            model_name="subtotal",
            constraint=models.UniqueConstraint(fields=("meter", "key"), name="one_subtotal_for_a_key"),
        ),
    ]
