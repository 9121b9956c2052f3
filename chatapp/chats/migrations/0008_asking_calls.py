from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('conversations', '0007_kept_calls'),
    ]

    operations = [
        migrations.AddField(
            model_name='conversation',
            name='has_asking_call',
            field=models.BooleanField(default=False),
        ),
    ]
