from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("usage", "0001_initial")]

    operations = [
        migrations.AddField(
            "charge", "cache_write_price", models.DecimalField(decimal_places=9, max_digits=21, null=True)
        ),
        migrations.AddField("charge", "cache_write_tokens", models.PositiveIntegerField(null=True)),
        migrations.AddField("charge", "tiers", models.JSONField(default=dict)),
    ]
