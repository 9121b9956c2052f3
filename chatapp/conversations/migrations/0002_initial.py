import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("conversations", "0001_initial"),
        ("providers", "0001_initial"),
        ("servers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="absence",
            name="server",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="servers.server"
            ),
        ),
        migrations.AddField(
            model_name="assistant",
            name="groups",
            field=models.ManyToManyField(blank=True, related_name="+", to="auth.group"),
        ),
        migrations.AddField(
            model_name="assistant",
            name="model",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="providers.chatmodel",
            ),
        ),
        migrations.AddField(
            model_name="assistant",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="assistants", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="assistant",
            name="people",
            field=models.ManyToManyField(blank=True, related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="assistant",
            name="servers",
            field=models.ManyToManyField(blank=True, related_name="+", to="servers.server"),
        ),
        migrations.AddField(
            model_name="attachment",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="requester",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="calls",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="server",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="servers.server"
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="call",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="conversations.call",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="assistant",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="conversations.assistant",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="model",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="providers.chatmodel",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="conversations", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="servers",
            field=models.ManyToManyField(blank=True, related_name="+", to="servers.server"),
        ),
        migrations.AddField(
            model_name="attachment",
            name="conversation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="conversations.conversation",
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="item",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="conversations.item"
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="report",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="conversations.item"
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="item",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="conversations.item",
            ),
        ),
        migrations.AddField(
            model_name="question",
            name="call",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="questions", to="conversations.call"
            ),
        ),
        migrations.AddField(
            model_name="requirement",
            name="call",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="requirements", to="conversations.call"
            ),
        ),
        migrations.AddField(
            model_name="requirement",
            name="group",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="auth.group"
            ),
        ),
        migrations.AddField(
            model_name="requirement",
            name="voters",
            field=models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="item",
            name="response",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="items", to="conversations.response"
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="response",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="calls",
                to="conversations.response",
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="sent_in",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="sent_calls",
                to="conversations.response",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="conversation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="turns", to="conversations.conversation"
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="model",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="providers.chatmodel"
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="parent",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="children",
                to="conversations.turn",
            ),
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
        migrations.AddField(
            model_name="attachment",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="conversations.turn",
            ),
        ),
        migrations.AddField(
            model_name="absence",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="absences", to="conversations.turn"
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="attachment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="uploads", to="conversations.attachment"
            ),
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
            index=models.Index(fields=["created_at"], name="conversatio_created_9fd114_idx"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["requester", "started_at"], name="conversatio_request_9adb55_idx"),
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
