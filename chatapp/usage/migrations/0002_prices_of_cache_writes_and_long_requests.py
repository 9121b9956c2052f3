from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("usage", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="charge",
            name="cache_write_price",
            field=models.DecimalField(decimal_places=9, max_digits=21, null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="cache_write_tokens",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="charge",
            name="tiers",
            field=models.JSONField(default=dict),
        ),
    ]
