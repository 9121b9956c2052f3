from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('traces', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='exchange',
            name='retry_without',
            field=models.JSONField(null=True),
        ),
    ]
