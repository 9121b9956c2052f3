import datetime

import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("policy", "0002_removed_server"),
    ]

    operations = [
        migrations.AddField(
            model_name="rule",
            name="enabled",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="rule",
            name="fallback",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="rule",
            name="message",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="rule",
            name="per",
            field=models.CharField(blank=True, default="requester", max_length=200),
        ),
        migrations.AddField(
            model_name="rule",
            name="window",
            field=models.DurationField(
                default=datetime.timedelta(days=1),
                validators=[
                    django.core.validators.MinValueValidator(datetime.timedelta(seconds=1), "Give at least a second."),
                    django.core.validators.MaxValueValidator(datetime.timedelta(days=31), "Give at most 31 days."),
                ],
            ),
        ),
    ]
