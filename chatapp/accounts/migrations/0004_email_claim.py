from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_keyed_request")]

    operations = [
        migrations.CreateModel(
            "EmailClaim",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("address", models.EmailField(max_length=254)),
                ("folded", models.TextField(db_index=True)),
                ("sha256", models.CharField(max_length=64)),
                ("link_expires_at", models.DateTimeField()),
                ("user", models.OneToOneField(on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL)),
            ],
        )
    ]
