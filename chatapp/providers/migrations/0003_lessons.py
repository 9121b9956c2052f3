from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("providers", "0002_cache_write_price")]

    operations = [
        migrations.AddField("provider", "lessons", models.JSONField(blank=True, default=list, editable=False))
    ]
