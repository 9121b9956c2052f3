from typing import Any

from django.db import migrations, models
from django.db.models import Exists, F, OuterRef

DISCOUNTS = [
    ("shut_out", "their account was closed"),
    ("left_group", "they left the group"),
    ("no_note", "a rule needs a note with it"),
    ("own_call", "the requester may not approve their own call"),
    ("not_asked", "they were not among those who may approve it"),
    ("earlier_revision", "it was for an earlier revision"),
]


def note_memberships(apps: Any, schema_editor: Any) -> None:
    memberships = apps.get_model("accounts.User").groups.through.objects
    votes = apps.get_model("approvals.Decision").objects.exclude(user=None)
    for vote in votes.filter(call__state__in=["pending", "approved", "running", "needs_input"]):
        rows = memberships.filter(user=vote.user_id, group__in=vote.group_ids)
        vote.membership_ids = list(rows.values_list("pk", flat=True))
        vote.save(update_fields=["membership_ids"])


def mark_uncounted(apps: Any, schema_editor: Any) -> None:
    """Who counted was always kept. Why the others did not was not, so they get the general reason."""
    voters = apps.get_model("conversations.Requirement").voters.through.objects
    entries = apps.get_model("audit.Entry").objects
    counted = voters.filter(requirement__call=OuterRef("call"), user=OuterRef("user"))
    votes = apps.get_model("approvals.Decision").objects.filter(approve=True, revision=F("call__revision"))
    for vote in list(votes.exclude(Exists(counted))):
        if vote.user_id is None and _counted_before_deletion(vote, entries):
            continue
        vote.discount = "own_call" if vote.as_requester and not vote.group_ids else "not_asked"
        vote.save(update_fields=["discount"])


def _counted_before_deletion(vote: Any, entries: Any) -> bool:
    """A deleted person is gone from a requirement's voters, but not from the audit row of the call's sending or end."""
    rows = list(entries.filter(subject_id=str(vote.call_id)).order_by("id"))
    voter = next((row.actor_id for row in rows if row.facts.get("decision") == vote.pk), None)
    approved = max((row.id for row in rows if row.action == "call.approved"), default=0)
    sent = [row for row in rows if row.id > approved and row.action == "call.running"]
    return bool(rows) and voter in (sent[0] if sent else rows[-1]).facts["seals"]["counted"]


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial"), ("audit", "0001_initial")]

    operations = [
        migrations.AddField("decision", "discount", models.CharField(blank=True, choices=DISCOUNTS, max_length=20)),
        migrations.AddField("decision", "membership_ids", models.JSONField(default=list)),
        migrations.RunPython(note_memberships, migrations.RunPython.noop),
        migrations.RunPython(mark_uncounted, migrations.RunPython.noop),
    ]
