from typing import Any

from django.db import migrations, models


def mark_guesses(apps: Any, schema_editor: Any) -> None:
    """Nobody could name an encoding before, so each was guessed unless a byte-order mark gave it."""
    files = apps.get_model("conversations", "Attachment").objects.using(schema_editor.connection.alias)
    files.exclude(encoding="").exclude(encoding__iexact="utf-16").update(encoding_is_guess=True)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0003_tool_title")]

    operations = [
        migrations.AddField("attachment", "encoding_is_guess", models.BooleanField(default=False)),
        migrations.RunPython(mark_guesses, migrations.RunPython.noop),
    ]
