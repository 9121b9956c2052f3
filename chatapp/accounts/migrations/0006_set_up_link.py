from typing import Any

from django.db import migrations, models


def count_saved_admins(apps: Any, schema_editor: Any) -> None:
    """The link was numbered by counting these audit rows. From nought, an old link could come back to life."""
    saved = apps.get_model("audit.Entry").objects.filter(action="user.saved", facts__admin=True)
    if number := saved.count():
        apps.get_model("accounts.SetUpLink").objects.create(number=number)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_lost_answers"), ("audit", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="SetUpLink",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.RunPython(count_saved_admins, migrations.RunPython.noop),
    ]
