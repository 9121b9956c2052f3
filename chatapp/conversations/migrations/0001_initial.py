import chatapp.conversations.models.attachments
import chatapp.conversations.options
import chatapp.jobs.registry
import chatapp.lib.encryption
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Absence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField(blank=True)),
                ("is_waiting", models.BooleanField(db_index=True, default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Assistant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("instructions", models.TextField(blank=True)),
                (
                    "options",
                    chatapp.conversations.options.OptionsField(
                        blank=True, default=chatapp.conversations.options.Options
                    ),
                ),
                ("tool_limits", models.JSONField(blank=True, default=dict)),
                ("starters", models.JSONField(blank=True, default=list)),
                ("examples", models.JSONField(blank=True, default=list)),
                ("sample", models.CharField(blank=True, editable=False, max_length=100)),
                ("for_everyone", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("file", models.FileField(upload_to=chatapp.conversations.models.attachments._path)),
                ("name", models.CharField(max_length=255)),
                ("media_type", models.CharField(max_length=150)),
                ("size", models.PositiveBigIntegerField()),
                ("characters", models.PositiveBigIntegerField(null=True)),
                ("excerpt", models.TextField(blank=True)),
                ("encoding", models.CharField(blank=True, max_length=30)),
                ("is_withheld", models.BooleanField(default=False)),
                ("source", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("chat_id", models.UUIDField(db_index=True, null=True)),
                ("requester_name", models.CharField(max_length=150)),
                ("server_label", models.TextField()),
                ("server_name", models.TextField(blank=True)),
                ("endpoint", models.CharField(blank=True, max_length=64)),
                ("destination", models.CharField(blank=True, max_length=64)),
                ("definition", models.CharField(blank=True, max_length=64)),
                ("hosted", models.BooleanField(default=False)),
                ("by_hand", models.BooleanField(default=False)),
                ("tool", models.TextField()),
                ("arguments_json", models.TextField(default="{}")),
                ("proposed_json", models.TextField(blank=True)),
                ("revision", models.PositiveIntegerField(default=1)),
                ("fingerprint", models.CharField(blank=True, db_index=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("running", "Running"),
                            ("needs_input", "Needs Input"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("denied", "Denied"),
                            ("blocked", "Blocked"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        max_length=12,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("basis", models.JSONField(default=dict)),
                ("reason", models.TextField(blank=True)),
                ("result", models.TextField(blank=True)),
                ("parts", models.JSONField(default=list)),
                ("progress", models.JSONField(default=dict)),
                ("settled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("position", models.PositiveIntegerField(default=0)),
                ("expires_at", models.DateTimeField(null=True)),
                ("approved_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("deadline", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["created_at", "position"],
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "naming",
                    models.CharField(
                        choices=[("opening", "Opening"), ("wanted", "Wanted"), ("asked", "Asked"), ("given", "Given")],
                        default="opening",
                        max_length=10,
                    ),
                ),
                ("is_pinned", models.BooleanField(default=False)),
                ("is_archived", models.BooleanField(default=False)),
                ("is_unseen", models.BooleanField(default=False)),
                ("unindexed_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("instructions", models.TextField(blank=True)),
                (
                    "options",
                    chatapp.conversations.options.OptionsField(
                        blank=True, default=chatapp.conversations.options.Options
                    ),
                ),
                ("tool_limits", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-updated_at"],
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("data", models.JSONField()),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("parked", "Parked"), ("held", "Held"), ("before", "Before")], max_length=10
                    ),
                ),
                ("requests", models.TextField()),
                ("state", chatapp.lib.encryption.SecretField(default=dict)),
                ("answers", models.JSONField(null=True)),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Requirement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule_key", models.CharField(blank=True, max_length=40)),
                ("rule_name", models.CharField(blank=True, max_length=100)),
                ("when", models.TextField(blank=True)),
                ("group_name", models.CharField(blank=True, max_length=150)),
                ("approvals", models.PositiveSmallIntegerField(default=1)),
                ("self_approval", models.BooleanField(default=False)),
                ("require_note", models.BooleanField(default=False)),
                ("received", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Response",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[("streaming", "Streaming"), ("complete", "Complete"), ("broken", "Broken")],
                        default="streaming",
                        max_length=10,
                    ),
                ),
                ("remote_id", models.TextField(blank=True)),
                ("setup", models.CharField(max_length=64)),
                (
                    "reuse",
                    models.PositiveSmallIntegerField(choices=[(0, "Plain"), (1, "Items"), (2, "Chain")], default=0),
                ),
                ("is_last", models.BooleanField(default=False)),
                ("text", models.TextField(blank=True)),
                ("progress", models.JSONField(default=list)),
                ("hosted_tools", models.JSONField(default=list)),
                ("cut_short", models.BooleanField(default=False)),
                ("usage", models.JSONField(default=dict)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deadline", models.DateTimeField()),
                ("job", models.CharField(default=chatapp.jobs.registry.current, max_length=32)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("depth", models.PositiveIntegerField(default=0)),
                ("hidden_at", models.DateTimeField(null=True)),
                ("text", models.TextField()),
                ("key", models.CharField(blank=True, db_index=True, max_length=255)),
                ("by_hand", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="running",
                        max_length=10,
                    ),
                ),
                ("error_layer", models.CharField(blank=True, max_length=10)),
                ("error_message", models.TextField(blank=True)),
                ("error_detail", models.TextField(blank=True)),
                ("notices", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                ("remote_id", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
