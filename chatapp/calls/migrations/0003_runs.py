import uuid

from django.db import migrations, models

from chatapp.lib.move_models import MoveModel

# A turn's run takes the turn's id. A call whose chat was deleted gets a run of its own, with the call's id.
MAKE_RUNS = [
    """INSERT INTO approvals_run (id, kind, requester_id, chat_id, is_open)
    SELECT turn.id, 'chat', chat.owner_id, chat.id, turn.state IN ('running', 'waiting')
    FROM conversations_turn AS turn JOIN conversations_conversation AS chat ON chat.id = turn.conversation_id""",
    """INSERT INTO approvals_run (id, kind, requester_id, chat_id, is_open)
    SELECT id, 'chat', requester_id, chat_id, false FROM conversations_call WHERE turn_id IS NULL""",
    "UPDATE conversations_call SET run_id = coalesce(turn_id, id)",
    "UPDATE conversations_absence SET run_id = turn_id",
    "UPDATE approvals_grant SET chat_id = conversation_id",
    """INSERT INTO approvals_resultfile (storedfile_ptr_id, call_id)
    SELECT id, call_id FROM conversations_attachment WHERE call_id IS NOT NULL""",
]


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_counted_votes"), ("files", "0001_initial")]

    operations = [
        MoveModel("conversations.Call", "Call"),
        MoveModel("conversations.Requirement", "Requirement"),
        MoveModel("conversations.Question", "Question"),
        MoveModel("conversations.Absence", "UnavailableServer"),
        migrations.CreateModel(
            "Run",
            [
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(choices=[("chat", "Chat"), ("hand", "Hand")], max_length=10)),
                ("requester", models.ForeignKey("accounts.User", models.SET_NULL, null=True, related_name="+")),
                ("chat_id", models.UUIDField(db_index=True, null=True)),
                ("is_open", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            "ResultFile",
            [
                (
                    "storedfile_ptr",
                    models.OneToOneField(
                        "files.StoredFile",
                        models.CASCADE,
                        auto_created=True,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("call", models.ForeignKey("approvals.Call", models.CASCADE, related_name="attachments")),
            ],
        ),
        migrations.AddField("call", "run", models.ForeignKey("approvals.Run", models.PROTECT, null=True)),
        migrations.AddField("unavailableserver", "run", models.ForeignKey("approvals.Run", models.CASCADE, null=True)),
        migrations.AddField("grant", "chat_id", models.UUIDField(null=True)),
        migrations.RunSQL([*MAKE_RUNS]),
    ]
