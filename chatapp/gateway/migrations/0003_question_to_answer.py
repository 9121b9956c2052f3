from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('gateway', '0002_questions_given'),
    ]

    operations = [
        migrations.AddField(
            model_name='agentcall',
            name='question_to_answer',
            field=models.BigIntegerField(default=0),
        ),
    ]
