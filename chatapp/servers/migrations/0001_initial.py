import chatapp.lib.addresses
import chatapp.lib.encryption
import chatapp.lib.exact_json
import chatapp.servers.models.controls
import chatapp.servers.models.credentials
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Controls",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("all_stopped", models.BooleanField(default=False)),
                (
                    "personal_servers",
                    models.BooleanField(default=True, verbose_name="people may use servers of their own"),
                ),
                ("personal_hosts", models.JSONField(blank=True, default=list, verbose_name="hosts that they may use")),
                (
                    "sensitive_fields",
                    models.JSONField(blank=True, default=chatapp.servers.models.controls._usual_sensitive_fields),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Server",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "label",
                    models.CharField(
                        max_length=40,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z]([_-]?[A-Za-z0-9])*\\Z",
                                "Start with a letter, and use only letters and digits, with single hyphens or underscores between them.",
                            )
                        ],
                    ),
                ),
                (
                    "url",
                    chatapp.lib.encryption.SecretField(
                        blank=True,
                        default="",
                        validators=[
                            django.core.validators.MaxLengthValidator(2000),
                            chatapp.lib.addresses.validate_url,
                        ],
                        verbose_name="URL",
                    ),
                ),
                ("description", models.CharField(blank=True, max_length=500)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("auto", "Automatic"),
                            ("hosted", "Hosted: the provider connects"),
                            ("direct", "Direct: Sayso connects"),
                        ],
                        default="auto",
                        max_length=10,
                    ),
                ),
                (
                    "token",
                    chatapp.lib.encryption.SecretField(
                        blank=True,
                        default="",
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]*\\Z", "The token contains a space or a character that cannot be sent."
                            ),
                            django.core.validators.MaxLengthValidator(16000),
                        ],
                    ),
                ),
                (
                    "headers",
                    chatapp.lib.encryption.SecretField(
                        blank=True, default=dict, validators=[chatapp.servers.models.credentials.validate_headers]
                    ),
                ),
                ("per_user", models.BooleanField(default=False, verbose_name="each person signs in for themselves")),
                ("oauth_client_id", models.CharField(blank=True, max_length=500, verbose_name="OAuth client ID")),
                (
                    "oauth_client_secret",
                    chatapp.lib.encryption.SecretField(blank=True, default="", verbose_name="OAuth client secret"),
                ),
                (
                    "oauth_scopes",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[ !#-\\[\\]-~]*\\Z", "A scope cannot hold quotes, backslashes or accents."
                            )
                        ],
                        verbose_name="OAuth scopes",
                    ),
                ),
                ("oauth_issuer", models.TextField(blank=True, editable=False)),
                ("command", models.TextField(blank=True, editable=False)),
                ("args", chatapp.lib.encryption.SecretField(blank=True, default=list, editable=False)),
                ("env", chatapp.lib.encryption.SecretField(blank=True, default=dict, editable=False)),
                ("cwd", models.TextField(blank=True, editable=False)),
                ("timeout", models.DurationField(blank=True, null=True)),
                ("allowed_tools", models.JSONField(blank=True, null=True)),
                ("repeatable_tools", models.JSONField(blank=True, default=list)),
                ("masked_fields", models.JSONField(blank=True, default=list)),
                ("is_stopped", models.BooleanField(default=False, editable=False)),
                ("listed_at", models.DateTimeField(editable=False, null=True)),
                ("is_pinned", models.BooleanField(default=False, editable=False)),
                (
                    "transport",
                    models.CharField(
                        blank=True,
                        choices=[("http", "Streamable HTTP"), ("sse", "SSE (legacy)"), ("stdio", "Local program")],
                        editable=False,
                        max_length=10,
                    ),
                ),
                ("final_url", chatapp.lib.encryption.SecretField(blank=True, default="", editable=False)),
                ("keeps_session", models.BooleanField(default=False, editable=False)),
                ("is_public", models.BooleanField(default=False, editable=False)),
                ("error", models.TextField(blank=True, editable=False)),
                ("error_detail", models.TextField(blank=True, editable=False)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True, help_text="Without a group, it is offered to everyone.", to="auth.group"
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servers",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "shared server",
                "ordering": ["label", "id"],
            },
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "token",
                    chatapp.lib.encryption.SecretField(
                        blank=True,
                        default="",
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[!-~]*\\Z", "The token contains a space or a character that cannot be sent."
                            ),
                            django.core.validators.MaxLengthValidator(16000),
                        ],
                    ),
                ),
                ("signed_in_at", models.DateTimeField(blank=True, null=True)),
                ("changed_at", models.DateTimeField(blank=True, null=True)),
                ("challenge", models.JSONField(blank=True, null=True)),
                ("is_refused", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True)),
                ("error_detail", models.TextField(blank=True)),
                ("tool_pins", models.JSONField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="accounts", to="servers.server"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=128)),
                ("description", models.TextField(blank=True)),
                ("input_schema", chatapp.lib.exact_json.ExactJSONField()),
                ("annotations", models.JSONField(default=dict)),
                ("offered", chatapp.lib.exact_json.ExactJSONField(null=True)),
                ("is_new", models.BooleanField(default=False)),
                ("version", models.PositiveIntegerField(default=0)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tools", to="servers.server"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="OAuthRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=128)),
                ("kind", models.CharField(max_length=40)),
                ("value", chatapp.lib.encryption.SecretField()),
                ("seal", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="records", to="servers.account"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("account", "key"), name="one_oauth_record")],
            },
        ),
        migrations.AddConstraint(
            model_name="server",
            constraint=models.UniqueConstraint(fields=("owner", "label"), name="one_personal_label"),
        ),
        migrations.AddConstraint(
            model_name="server",
            constraint=models.UniqueConstraint(
                condition=models.Q(("owner", None)), fields=("label",), name="one_shared_label"
            ),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(fields=("server", "user"), name="one_own_account"),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(
                condition=models.Q(("user", None)), fields=("server",), name="one_shared_account"
            ),
        ),
        migrations.AddConstraint(
            model_name="tool",
            constraint=models.UniqueConstraint(fields=("server", "name"), name="one_tool_name"),
        ),
    ]
