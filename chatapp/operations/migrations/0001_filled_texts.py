from django.db import migrations, models

import chatapp.lib.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="FilledText",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("template", chatapp.lib.encryption.SecretField(default="")),
            ],
        ),
    ]
