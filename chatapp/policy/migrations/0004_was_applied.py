from typing import Any

from django.db import migrations, models


def mark_applied_rules(apps: Any, schema_editor: Any) -> None:
    """Only `apply` saves a rule without an actor."""
    database = schema_editor.connection.alias
    saves = apps.get_model("audit", "Entry").objects.using(database).filter(action="rule.saved", actor_id=None)
    applied = set(saves.values_list("subject_id", flat=True))
    rules = apps.get_model("policy", "Rule").objects.using(database).filter(owner=None)
    for pk in list(rules.values_list("pk", flat=True)):
        if str(pk) in applied:
            rules.filter(pk=pk).update(was_applied=True)


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0001_initial"),
        ("policy", "0003_scopes_and_switches"),
    ]

    operations = [
        migrations.AddField(
            model_name="rule",
            name="was_applied",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.RunPython(mark_applied_rules, migrations.RunPython.noop),
    ]
