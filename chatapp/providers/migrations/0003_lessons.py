from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('providers', '0002_cache_write_price'),
    ]

    operations = [
        migrations.AddField(
            model_name='provider',
            name='lessons',
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
    ]
