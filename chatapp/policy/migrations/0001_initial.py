import datetime
import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("servers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("tool", models.CharField(default="*", max_length=200)),
                ("when", models.TextField(blank=True, verbose_name="condition")),
                (
                    "effect",
                    models.CharField(
                        choices=[("allow", "Allow"), ("ask", "Ask"), ("deny", "Deny")], default="ask", max_length=10
                    ),
                ),
                (
                    "approvals",
                    models.PositiveSmallIntegerField(
                        default=1,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10),
                        ],
                    ),
                ),
                ("self_approval", models.BooleanField(default=False)),
                ("require_note", models.BooleanField(default=False)),
                (
                    "expires",
                    models.DurationField(
                        default=datetime.timedelta(days=1),
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(seconds=1), "Give at least a second."
                            ),
                            django.core.validators.MaxValueValidator(
                                datetime.timedelta(days=30), "Give at most 30 days."
                            ),
                        ],
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "reviewers",
                    models.ForeignKey(
                        blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, to="auth.group"
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rules",
                        to="servers.server",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
    ]
