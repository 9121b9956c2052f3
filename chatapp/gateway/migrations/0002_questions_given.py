from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('gateway', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='agentcall',
            name='last_question_given',
            field=models.BigIntegerField(default=0),
        ),
    ]
