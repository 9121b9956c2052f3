import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0009_manager_claim'),
    ]

    operations = [
        migrations.CreateModel(
            name='LinkCode',
            fields=[
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to=settings.AUTH_USER_MODEL)),
                ('code', models.CharField(max_length=10, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('team_id', models.CharField(blank=True, max_length=32)),
                ('member_id', models.CharField(blank=True, max_length=32)),
                ('name', models.CharField(blank=True, max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name='Trouble',
            fields=[
                ('part', models.CharField(choices=[('socket', 'Socket'), ('chat.postMessage', 'Post'), ('chat.update', 'Update')], max_length=20, primary_key=True, serialize=False)),
                ('text', models.TextField()),
                ('at', models.DateTimeField()),
                ('paused_until', models.DateTimeField(null=True)),
            ],
        ),
    ]
