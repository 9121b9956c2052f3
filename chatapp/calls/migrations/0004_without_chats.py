from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_runs"), ("conversations", "0005_proposals")]

    operations = [
        *(
            migrations.RemoveField("call", name)
            for name in ("chat_id", "turn", "response", "sent_in", "item", "report")
        ),
        migrations.AlterField("call", "run", models.ForeignKey("approvals.Run", models.PROTECT, related_name="calls")),
        migrations.AddField("call", "cancel_asked", models.BooleanField(default=False)),
        migrations.AddField("call", "moved_by_requester", models.BooleanField(default=False)),
        migrations.AddIndex(
            "call",
            models.Index(
                fields=["requester", "server", "created_at"], condition=models.Q(by_hand=True), name="calls_by_hand"
            ),
        ),
        migrations.RemoveField("grant", "conversation"),
        migrations.RemoveConstraint("unavailableserver", "one_absence"),
        migrations.RemoveField("unavailableserver", "turn"),
        migrations.AlterField(
            "unavailableserver", "run", models.ForeignKey("approvals.Run", models.CASCADE, related_name="unavailable")
        ),
        migrations.AddConstraint(
            "unavailableserver", models.UniqueConstraint(fields=["run", "server"], name="one_absence")
        ),
    ]
