from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("servers", "0006_agents"),
    ]

    operations = [
        migrations.AddField(
            model_name="removedserver",
            name="agents",
            field=models.BooleanField(default=True),
        ),
    ]
