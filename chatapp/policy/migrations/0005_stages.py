import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        ('policy', '0004_was_applied'),
    ]

    operations = [
        migrations.AddField(
            model_name='rule',
            name='has_stages',
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name='rule',
            name='in_slack',
            field=models.BooleanField(default=True),
        ),
        migrations.CreateModel(
            name='Stage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('manager', models.BooleanField(default=False)),
                ('approvals', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10)])),
                ('escalate_after', models.DurationField(blank=True, null=True)),
                ('escalate_to', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='auth.group')),
                ('reviewers', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='auth.group')),
                ('rule', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='stored_stages', to='policy.rule')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
    ]
