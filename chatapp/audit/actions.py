from django.db.models import Model

from chatapp.audit.models import Entry


def record(action: str, subject: Model, actor: Model | None = None, **facts: object) -> None:
    """Call this in the transaction that makes the change. Without an actor, Sayso or its operator acted."""
    Entry.objects.create(action=action, subject_id=str(subject.pk), actor_id=actor.pk if actor else None, facts=facts)
