from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('servers', '0006_agents'),
    ]

    operations = [
        migrations.AddField(
            model_name='keptsession',
            name='is_blank',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='server',
            name='previews',
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
    ]
