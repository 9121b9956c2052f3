import json
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Model, QuerySet

from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.lib.prepared import Prepared


# Transactions run one at a time, so the head stays the head. If two did overlap, the primary key would refuse a fork.
@transaction.atomic(savepoint=False)
def record(action: str, subject: Model, actor: Model | None = None, **facts: object) -> None:
    """Call this in the transaction that makes the change. Without an actor, Sayso or its operator acted.

    A subject with an `audit_seals` method has its rows numbered and its seals added, so it can be checked on its own.
    """
    _entry(chain.head(), action, subject, actor, facts).save(force_insert=True)


@transaction.atomic(savepoint=False)
def record_each(action: str, changes: Iterable[tuple[Model, dict[str, object]]], actor: Model | None) -> None:
    """As `record`, for many different subjects with their facts, in a few statements."""
    head, entries = chain.head(), []
    for subject, facts in changes:
        entry = _entry(head, action, subject, actor, facts)
        entries.append(entry)
        head = chain.Head(entry.id, entry.hash)
    Entry.objects.bulk_create(entries, batch_size=1000)


def _entry(head: chain.Head, action: str, subject: Model, actor: Model | None, facts: dict[str, object]) -> Entry:
    if seals := getattr(subject, "audit_seals", None):
        facts |= {"seals": seals(), "step": len(_rows_about(str(subject.pk))) + 1}
    if token := getattr(actor, "api_token", None):
        facts["api_token"] = token.pk
    entry = Entry(
        id=head.row + 1,
        action=action,
        subject_id=str(subject.pk),
        actor_id=actor.pk if actor else None,
        facts=json.loads(json.dumps(facts)),  # as they will be read back
        previous=head.hash,
    )
    entry.hash = entry.expected_hash()
    return entry


@Prepared
def _rows_about(subject_id: str) -> QuerySet[Entry, int]:
    return Entry.objects.filter(subject_id=subject_id).values_list("pk", flat=True)
