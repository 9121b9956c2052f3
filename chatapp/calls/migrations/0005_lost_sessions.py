from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0004_without_chats")]

    operations = [migrations.AddField("call", "session_was_lost", models.BooleanField(default=False))]
