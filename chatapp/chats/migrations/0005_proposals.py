from django.db import migrations, models

COPY_LINKS = [
    "UPDATE conversations_turn SET run_id = id",
    """INSERT INTO conversations_proposal (call_id, response_id, item_id, sent_in_id, report_id)
    SELECT id, response_id, item_id, sent_in_id, report_id FROM conversations_call
    WHERE response_id IS NOT NULL AND item_id IS NOT NULL""",
    """INSERT INTO conversations_chatfile (storedfile_ptr_id, owner_id, conversation_id, turn_id, item_id)
    SELECT id, owner_id, conversation_id, turn_id, item_id FROM conversations_attachment WHERE call_id IS NULL""",
]


def place(model: str) -> "models.ForeignKey[models.Model | None]":
    return models.ForeignKey(model, models.CASCADE, null=True, related_name="attachments")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_runs"), ("conversations", "0004_encoding_guess")]

    operations = [
        migrations.CreateModel(
            "Proposal",
            [
                (
                    "call",
                    models.OneToOneField(
                        "approvals.Call", models.CASCADE, primary_key=True, related_name="proposal", serialize=False
                    ),
                ),
                ("response", models.ForeignKey("conversations.Response", models.CASCADE, related_name="proposals")),
                ("item", models.OneToOneField("conversations.Item", models.CASCADE, related_name="+")),
                ("sent_in", models.ForeignKey("conversations.Response", models.SET_NULL, null=True, related_name="+")),
                ("report", models.OneToOneField("conversations.Item", models.SET_NULL, null=True, related_name="+")),
            ],
            options={"ordering": ["item_id"]},
        ),
        migrations.CreateModel(
            "Attachment",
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
                ("owner", place("accounts.User")),
                ("conversation", place("conversations.Conversation")),
                ("turn", place("conversations.Turn")),
                ("item", place("conversations.Item")),
            ],
            options={
                "db_table": "conversations_chatfile",
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(turn=None, item=None)
                        | (models.Q(conversation__isnull=False) & (models.Q(turn=None) | models.Q(item=None))),
                        name="chat_file_has_one_place",
                    )
                ],
            },
        ),
        migrations.AddField("turn", "run", models.OneToOneField("approvals.Run", models.PROTECT, null=True)),
        migrations.RunSQL([*COPY_LINKS]),
    ]
