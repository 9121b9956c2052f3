from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.hold.models import HeldChat, Hold
from chatapp.lib import locks
from chatapp.lib.errors import Conflict
from chatapp.live import topics


@locks.policy()
def end(pk: UUID, actor: User | None) -> None:
    """Rules and grants approve writes again. A call that already waits for a person goes on waiting."""
    hold = Hold.current()
    if not hold:
        raise Conflict(_("Sayso is not on hold."))
    if hold.pk != pk:
        raise Conflict(_("Sayso was restored again since you looked. Check what has run, then end the new hold."))
    hold.ended_at = timezone.now()
    hold.save()
    HeldChat.objects.all().delete()
    record("hold.ended", hold, actor)
    live.publish(topics.EVERYONE, "calls")
