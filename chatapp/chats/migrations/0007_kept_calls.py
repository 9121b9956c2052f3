import django.db.models.deletion
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0009_previews'),
        ('conversations', '0006_turn_run'),
    ]

    operations = [
        migrations.AddField(
            model_name='conversation',
            name='has_kept_calls',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='proposal',
            name='announced_state',
            field=models.CharField(blank=True, max_length=12),
        ),
        migrations.AddField(
            model_name='proposal',
            name='is_kept',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='response',
            name='joins',
            field=models.JSONField(default=dict),
        ),
        migrations.CreateModel(
            name='ToldOutcome',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('state', models.CharField(max_length=12)),
                ('settled', models.BooleanField()),
                ('late_answer', models.CharField(blank=True, max_length=12)),
                ('call', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='approvals.call')),
                ('turn', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='conversations.turn')),
            ],
            options={
                'ordering': ['call__created_at', 'call__position'],
                'constraints': [models.UniqueConstraint(fields=('turn', 'call'), name='one_outcome_per_message')],
            },
        ),
    ]
