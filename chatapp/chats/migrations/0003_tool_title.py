from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_delays")]

    operations = [migrations.AddField("call", "tool_title", models.TextField(blank=True))]
