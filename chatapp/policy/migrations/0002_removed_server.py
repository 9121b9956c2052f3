import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('policy', '0001_initial'),
        ('servers', '0003_removed_servers'),
    ]

    operations = [
        migrations.AddField(
            model_name='rule',
            name='removed_server',
            field=models.ForeignKey(blank=True, editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='rules', to='servers.removedserver'),
        ),
    ]
