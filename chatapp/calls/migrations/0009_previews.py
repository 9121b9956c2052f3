import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0008_meters'),
    ]

    operations = [
        migrations.AddField(
            model_name='call',
            name='has_previews',
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name='decision',
            name='discount',
            field=models.CharField(blank=True, choices=[('shut_out', 'their account was closed'), ('left_group', 'they left the group'), ('no_note', 'a rule needs a note with it'), ('own_call', 'the requester may not approve their own call'), ('not_asked', 'they were not among those who may approve it'), ('before_preview', 'they had not seen the preview of their edit'), ('earlier_revision', 'it was for an earlier revision')], max_length=20),
        ),
        migrations.CreateModel(
            name='Preview',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.PositiveIntegerField()),
                ('state', models.CharField(choices=[('loading', 'Loading'), ('ready', 'Ready'), ('failed', 'Failed')], default='loading', max_length=10)),
                ('tool', models.TextField()),
                ('arguments_json', models.TextField(blank=True)),
                ('read', models.CharField(blank=True, max_length=64)),
                ('is_for_reviewers', models.BooleanField(default=False)),
                ('note', models.TextField(blank=True)),
                ('text', models.TextField(blank=True)),
                ('is_whole', models.BooleanField(default=True)),
                ('after', models.TextField(null=True)),
                ('hash', models.CharField(blank=True, max_length=64)),
                ('is_change', models.BooleanField(default=False)),
                ('is_unseen', models.BooleanField(default=False)),
                ('taken_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('confirmed_at', models.DateTimeField(null=True)),
                ('recheck_error', models.TextField(blank=True)),
                ('call', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='previews', to='approvals.call')),
            ],
            options={
                'ordering': ['revision'],
                'indexes': [models.Index(condition=models.Q(('state', 'loading')), fields=['call'], name='loading_previews'), models.Index(fields=['read', 'confirmed_at'], name='rechecked_reads')],
                'constraints': [models.UniqueConstraint(fields=('call', 'revision'), name='one_preview')],
            },
        ),
    ]
