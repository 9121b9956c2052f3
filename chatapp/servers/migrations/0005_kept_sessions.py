from django.conf import settings
from django.db import migrations, models

import chatapp.lib.encryption


class Migration(migrations.Migration):
    dependencies = [("servers", "0004_titles"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            "KeptSession",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=100, null=True)),
                ("terms", models.CharField(max_length=64)),
                ("session_id", chatapp.lib.encryption.SecretField(default="")),
                ("version", models.CharField(blank=True, max_length=20)),
                ("holder", models.CharField(blank=True, db_index=True, max_length=32)),
                ("is_in_use", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "server",
                    models.ForeignKey(null=True, on_delete=models.SET_NULL, related_name="+", to="servers.server"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=models.SET_NULL, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("key", "user", "server"), name="one_kept_session")]
            },
        )
    ]
