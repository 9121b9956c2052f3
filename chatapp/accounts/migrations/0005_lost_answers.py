from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_email_claim")]

    operations = [
        migrations.AddField("secondfactor", "has_unseen_codes", models.BooleanField(default=False)),
        migrations.AlterField(
            "keyedrequest",
            "user",
            models.ForeignKey(null=True, on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL),
        ),
    ]
