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
        ("accounts", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Preference",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("browser", models.BooleanField(default=False)),
                ("email", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[("webhook", "Signed webhook"), ("apprise", "Slack, Teams, ntfy and others (Apprise)")],
                        max_length=10,
                    ),
                ),
                ("url", chatapp.lib.encryption.SecretField(blank=True, default="", verbose_name="URL")),
                ("secret", chatapp.lib.encryption.SecretField(blank=True, default="")),
                ("enabled", models.BooleanField(default=True)),
                (
                    "reviewers",
                    models.ForeignKey(
                        blank=True,
                        help_text="Without a group, it hears of the calls of every reviewer group, and of shared servers' held tools.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Matter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("about", models.CharField(choices=[("call", "Call"), ("server", "Server")], max_length=10)),
                ("subject_id", models.CharField(max_length=36)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("told", models.JSONField(default=list)),
                ("closed_at", models.DateTimeField(db_index=True, null=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("about", "subject_id"), name="one_matter")],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "way",
                    models.CharField(
                        choices=[("browser", "Browser"), ("email", "Email"), ("channel", "Channel")], max_length=10
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("call.waiting", "Waiting"),
                            ("call.expiring", "Reminder"),
                            ("call.unknown", "Unknown outcome"),
                            ("call.finished", "Result"),
                            ("tool.held", "Held tool"),
                            ("provider.unasked", "Tool run without approval"),
                            ("budget.reached", "Budget"),
                            ("test", "Test"),
                        ],
                        max_length=20,
                    ),
                ),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("path", models.TextField()),
                ("data", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("sent", "Sent"),
                            ("dropped", "No longer needed"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True, verbose_name="last error")),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="created"),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True, verbose_name="next attempt"
                    ),
                ),
                ("finished_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="notices",
                        to="notifications.channel",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "delivery",
                "verbose_name_plural": "deliveries",
                "ordering": ["created_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"),
                name="one_channel_name",
                violation_error_message="Another channel has this name.",
            ),
        ),
    ]
