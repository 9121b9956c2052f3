from typing import Any

import django.utils.timezone
from django.db import migrations, models


def purge_earlier_deletions(apps: Any, schema_editor: Any) -> None:
    if apps.get_model("audit", "Entry").objects.exists():
        apps.get_model("history", "Purge").objects.create(deletions=1)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("history", "0001_initial")]

    operations = [
        migrations.CreateModel(
            "Purge",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("deletions", models.PositiveIntegerField(default=0)),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.RunPython(purge_earlier_deletions, migrations.RunPython.noop),
    ]
