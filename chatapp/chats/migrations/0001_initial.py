import chatapp.files.models
import chatapp.chats.options
import chatapp.jobs.registry
import chatapp.lib.encryption
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("providers", "0001_initial"),
        ("servers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
            name="Assistant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=80)),
                ("description", models.CharField(blank=True, max_length=300)),
                ("instructions", models.TextField(blank=True)),
                (
                    "options",
                    chatapp.chats.options.OptionsField(
                        blank=True, default=chatapp.chats.options.Options
                    ),
                ),
                ("tool_limits", models.JSONField(blank=True, default=dict)),
                ("starters", models.JSONField(blank=True, default=list)),
                ("examples", models.JSONField(blank=True, default=list)),
                ("sample", models.CharField(blank=True, editable=False, max_length=100)),
                ("for_everyone", models.BooleanField(default=False)),
                ("groups", models.ManyToManyField(blank=True, related_name="+", to="auth.group")),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="providers.chatmodel",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assistants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("people", models.ManyToManyField(blank=True, related_name="+", to=settings.AUTH_USER_MODEL)),
                ("servers", models.ManyToManyField(blank=True, related_name="+", to="servers.server")),
            ],
            options={
                "ordering": ["name", "id"],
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
                ("restored_at", models.DateTimeField(null=True)),
                (
                    "requester",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="calls",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="servers.server"
                    ),
                ),
                (
                    "item",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conversations.item",
                    ),
                ),
                (
                    "report",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conversations.item",
                    ),
                ),
                (
                    "response",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="calls",
                        to="conversations.response",
                    ),
                ),
                (
                    "sent_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sent_calls",
                        to="conversations.response",
                    ),
                ),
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
                    chatapp.chats.options.OptionsField(
                        blank=True, default=chatapp.chats.options.Options
                    ),
                ),
                ("tool_limits", models.JSONField(blank=True, default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assistant",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conversations.assistant",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="providers.chatmodel",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="conversations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("servers", models.ManyToManyField(blank=True, related_name="+", to="servers.server")),
            ],
            options={
                "ordering": ["-updated_at"],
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
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="questions", to="conversations.call"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="item",
            name="response",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="items", to="conversations.response"
            ),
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
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="providers.chatmodel",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="children",
                        to="conversations.turn",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="response",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="responses", to="conversations.turn"
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="head",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="conversations.turn",
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="turn",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="calls", to="conversations.turn"
            ),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("file", models.FileField(upload_to=chatapp.files.models.path_of)),
                ("name", models.CharField(max_length=255)),
                ("media_type", models.CharField(max_length=150)),
                ("size", models.PositiveBigIntegerField()),
                ("characters", models.PositiveBigIntegerField(null=True)),
                ("excerpt", models.TextField(blank=True)),
                ("encoding", models.CharField(blank=True, max_length=30)),
                ("is_withheld", models.BooleanField(default=False)),
                ("source", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="conversations.call",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="conversations.item",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="conversations.turn",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Absence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField(blank=True)),
                ("is_waiting", models.BooleanField(db_index=True, default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "server",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="servers.server"
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="absences", to="conversations.turn"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                ("remote_id", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "attachment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="conversations.attachment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RemoteCopy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[("responses", "Response"), ("files", "File"), ("containers", "Container")],
                        max_length=10,
                    ),
                ),
                ("remote_id", models.CharField(max_length=500)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conversations.conversation",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("conversation", None)), fields=["due_at"], name="copies_to_delete")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("conversation", "account", "kind", "remote_id"), name="one_copy")
                ],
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
                ("is_open", models.BooleanField(default=True, editable=False)),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requirements",
                        to="conversations.call",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="auth.group"
                    ),
                ),
                ("voters", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "ordering": ["id"],
                "indexes": [
                    models.Index(condition=models.Q(("is_open", True)), fields=["group"], name="open_requirements")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["conversation", "depth"], name="conversatio_convers_07330a_idx"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["conversation", "hidden_at", "depth"], name="conversatio_convers_20c498_idx"),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "streaming")), fields=("turn",), name="one_stream_per_turn"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["owner", "-updated_at"], name="conversatio_owner_i_0bb8cd_idx"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["updated_at"], name="conversatio_updated_cd54d7_idx"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_pinned", True)), fields=["owner", "-updated_at"], name="pinned_chats"
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("unindexed_at__isnull", False)),
                fields=["owner", "unindexed_at"],
                name="unindexed_chats",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["created_at", "position"], name="conversatio_created_210fe9_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                condition=models.Q(("state", "pending"), _negated=True),
                fields=["created_at", "position"],
                name="calls_past_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["state", "created_at", "position"], name="conversatio_state_020844_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["requester", "created_at", "position"], name="conversatio_request_3a18bc_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                fields=["requester", "state", "created_at", "position"], name="conversatio_request_18dd86_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                django.db.models.functions.text.Upper(
                    models.Func(
                        "server_label", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 100)"
                    )
                ),
                models.F("created_at"),
                models.F("position"),
                name="calls_by_server",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                django.db.models.functions.text.Upper(
                    models.Func("tool", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 100)")
                ),
                models.F("created_at"),
                models.F("position"),
                name="calls_by_tool",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(
                django.db.models.functions.text.Upper(
                    models.Func(
                        "requester_name", output_field=models.TextField(), template="SUBSTR(%(expressions)s, 1, 100)"
                    )
                ),
                models.F("created_at"),
                models.F("position"),
                name="calls_by_name",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["requester", "started_at"], name="conversatio_request_9adb55_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["state", "expires_at"], name="conversatio_state_cd9e0a_idx"),
        ),
        migrations.AddConstraint(
            model_name="attachment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("item", None), ("turn", None)),
                    models.Q(
                        ("call", None),
                        ("conversation__isnull", False),
                        models.Q(("turn", None), ("item", None), _connector="OR"),
                    ),
                    _connector="OR",
                ),
                name="attachment_has_one_place",
            ),
        ),
        migrations.AddConstraint(
            model_name="absence",
            constraint=models.UniqueConstraint(fields=("turn", "server"), name="one_absence"),
        ),
        migrations.AddConstraint(
            model_name="upload",
            constraint=models.UniqueConstraint(fields=("attachment", "account"), name="one_upload_per_account"),
        ),
    ]
