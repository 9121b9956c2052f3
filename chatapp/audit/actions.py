import json
from collections.abc import Iterable

from django.db.models import Model, QuerySet

from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Remembered


def record(action: str, subject: Model, actor: Model | None = None, **facts: object) -> None:
    """Call this in the transaction that makes the change. Without an actor, Sayso or its operator acted.

    The row joins the log when the transaction ends, so the transaction cannot count on reading it back.
    A subject with an `audit_seals` method has its rows numbered and its seals added, so it can be checked on its own.
    """
    locks.chain([_entry(action, subject, actor, facts)], _append)


def record_each(action: str, changes: Iterable[tuple[Model, dict[str, object]]], actor: Model | None) -> None:
    """As `record`, for many different subjects with their facts, in a few statements."""
    locks.chain([_entry(action, subject, actor, facts) for subject, facts in changes], _append)


def _entry(action: str, subject: Model, actor: Model | None, facts: dict[str, object]) -> Entry:
    subject_id = str(subject.pk)
    if seals := getattr(subject, "audit_seals", None):
        collected = sum(entry.subject_id == subject_id for entry in locks.collected())
        facts |= {"seals": seals(), "step": len(_rows_about(subject_id)) + collected + 1}
    if token := getattr(actor, "api_token", None):
        facts["api_token"] = token.pk
    return Entry(
        action=action,
        subject_id=subject_id,
        actor_id=actor.pk if actor else None,
        facts=json.loads(json.dumps(facts)),  # as they will be read back
    )


def _append(entries: list[Entry]) -> None:
    """The chain's lock keeps the head the head. If two appends did overlap, the primary key would refuse a fork."""
    head = chain.head()
    for entry in entries:
        entry.id, entry.previous = head.row + 1, head.hash
        entry.hash = entry.expected_hash()
        head = chain.Head(entry.id, entry.hash)
    rows.insert_all(entries)


@Remembered
def _rows_about(subject_id: str) -> QuerySet[Entry, int]:
    return Entry.objects.filter(subject_id=subject_id).values_list("pk", flat=True)
