from typing import Any

from django.db import migrations, models

PLAIN = 0


def note_late_answers(apps: Any, schema_editor: Any) -> None:
    calls, entries = apps.get_model("conversations.Call").objects, apps.get_model("audit.Entry").objects
    for entry in entries.filter(action="call.answered_late"):
        calls.filter(pk=entry.subject_id).update(late_answer=entry.facts["state"])


def send_waiting_calls_directly(apps: Any, schema_editor: Any) -> None:
    """`auto` no longer gives a provider credentials, which it would need to run these calls. They keep their votes."""
    calls, responses = apps.get_model("conversations.Call").objects, apps.get_model("conversations.Response").objects
    waiting = calls.filter(hosted=True, state__in=["pending", "approved"], server__mode="auto")
    # The provider's approval requests are never answered, so these responses go back as plain history.
    responses.filter(pk__in=waiting.values("response")).update(reuse=PLAIN)
    waiting.update(hosted=False, was_hosted=True)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("conversations", "0001_initial")]

    operations = [
        migrations.AddField("call", "delay_note", models.TextField(blank=True)),
        migrations.AddField("call", "delayed_at", models.DateTimeField(null=True)),
        migrations.AddField("call", "late_answer", models.CharField(blank=True, max_length=12)),
        migrations.AddField("call", "retry_at", models.DateTimeField(null=True)),
        migrations.AddField("call", "was_hosted", models.BooleanField(default=False)),
        migrations.RunPython(note_late_answers, migrations.RunPython.noop),
        migrations.RunPython(send_waiting_calls_directly, migrations.RunPython.noop),
    ]
