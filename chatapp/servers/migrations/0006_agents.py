from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("servers", "0005_kept_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="server",
            name="agents",
            field=models.BooleanField(default=True, verbose_name="offered to agents"),
        ),
        migrations.AddField(
            model_name="removedserver",
            name="agents",
            field=models.BooleanField(default=True),
        ),
    ]
