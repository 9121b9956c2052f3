import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0009_manager_claim'),
        ('notifications', '0006_stuck_calls'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name='notice',
            name='way',
            field=models.CharField(choices=[('browser', 'Browser'), ('email', 'Email'), ('slack', 'Slack'), ('channel', 'Channel')], max_length=10),
        ),
        migrations.CreateModel(
            name='SlackAccount',
            fields=[
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to=settings.AUTH_USER_MODEL)),
                ('team_id', models.CharField(max_length=32)),
                ('member_id', models.CharField(max_length=32)),
                ('name', models.CharField(max_length=100)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team_id', 'member_id'), name='one_person_for_a_slack_account')],
            },
        ),
        migrations.CreateModel(
            name='SlackMessage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('member_id', models.CharField(max_length=32)),
                ('call_id', models.UUIDField(db_index=True)),
                ('revision', models.PositiveIntegerField()),
                ('event', models.CharField(max_length=20)),
                ('channel', models.CharField(max_length=32)),
                ('ts', models.CharField(max_length=32)),
                ('shown', models.CharField(blank=True, max_length=64)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('due_at', models.DateTimeField(db_index=True, null=True)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('channel', 'ts'), name='one_slack_message')],
            },
        ),
    ]
