import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("providers", "0001_initial")]

    operations = [
        migrations.AddField(
            "chatmodel",
            "cache_write_price",
            models.DecimalField(
                blank=True,
                decimal_places=6,
                max_digits=12,
                null=True,
                validators=[django.core.validators.MinValueValidator(0)],
                verbose_name="cache write",
            ),
        ),
        migrations.AddField("chatmodel", "prices_asked", models.BooleanField(default=False, editable=False)),
    ]
