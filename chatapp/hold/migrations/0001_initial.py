import uuid
from typing import Any

from django.db import migrations, models


def hold_restored_turns(apps: Any, schema_editor: Any) -> None:
    """The audit row `turn.restored` made a turn's calls ask. If that turn is unfinished, its chat is now held."""
    entries, turns = apps.get_model("audit.Entry").objects, apps.get_model("conversations.Turn").objects
    chats = set()
    for turn_id in entries.filter(action="turn.restored").values_list("subject_id", flat=True):
        chats.update(turns.filter(pk=turn_id).exclude(state="done").values_list("conversation", flat=True))
    restore = entries.filter(action="backup.restored").order_by("id").last() if chats else None
    if restore:
        held = apps.get_model("hold.HeldChat")
        held.objects.bulk_create(held(pk=pk) for pk in chats)
        apps.get_model("hold.Hold").objects.create(
            cause="backup", data_from=restore.facts["taken_at"], began_at=restore.at
        )


class Migration(migrations.Migration):
    initial = True

    dependencies = [("audit", "0001_initial"), ("conversations", "0001_initial")]

    operations = [
        migrations.CreateModel(name="HeldChat", fields=[("id", models.UUIDField(primary_key=True, serialize=False))]),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "cause",
                    models.CharField(
                        choices=[("backup", "Backup"), ("in_place", "In Place"), ("detected", "Detected")],
                        max_length=10,
                    ),
                ),
                ("data_from", models.DateTimeField(null=True)),
                ("began_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RunPython(hold_restored_turns, migrations.RunPython.noop),
    ]
