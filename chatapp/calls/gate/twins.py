"""Warning whoever decides a call that an identical one has run, may have, or is about to.

This is read when a call is shown and never stored, so it cannot go stale.
"""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.calls.models import Call
from chatapp.lib.prepared import Prepared, Remembered

State = Call.State
WINDOW = timedelta(hours=24)


def of(call: Call) -> dict[UUID, str]:
    """For an unsent call, one identical call of each kind, with its warning.

    A call in doubt can also be open, and keeps its first warning. It alone matters for a tool that only reads.
    """
    if call.state not in Call.UNSENT or not _any_other(call.pk, call.fingerprint):
        return {}
    found = {}
    if pk := in_doubt(call):
        found[pk] = _("An identical call may already have run: its outcome is unknown.")
    if only_reads(call):
        return found
    asked = (call.pk, call.fingerprint, call.requester_id or 0)
    if pk := _ran.first(*asked, timezone.now() - WINDOW):
        found.setdefault(pk, _("An identical call already ran in the last 24 hours. This would do it again."))
    if pk := _under_way.first(*asked):
        found.setdefault(pk, _("An identical call is running. This would do it again."))
    if pk := _waiting.first(*asked):
        found.setdefault(pk, _("An identical call is also waiting. If both go ahead, it is done twice."))
    return found


def in_doubt(call: Call) -> UUID | None:
    return _in_doubt.first(call.pk, call.fingerprint)


def only_reads(call: Call) -> bool:
    tool = call.find_tool()
    return tool is not None and tool.claims_read_only


def _one(calls: QuerySet[Call]) -> QuerySet[Call, UUID]:
    return calls.order_by().values_list("pk", flat=True)[:1]


def _others(pk: UUID, fingerprint: str, requester_id: int) -> QuerySet[Call]:
    """What someone else asked of a personal server is private, unless a shared server has its address."""
    is_private = Q(server_name__startswith="my:") & ~Q(requester=requester_id)
    return Call.objects.filter(fingerprint=fingerprint).exclude(pk=pk).exclude(is_private)


@Prepared
def _any_other(pk: UUID, fingerprint: str) -> QuerySet[Call, UUID]:
    return _one(Call.objects.filter(fingerprint=fingerprint).exclude(pk=pk))


@Remembered
def _in_doubt(pk: UUID, fingerprint: str) -> QuerySet[Call, UUID]:
    # Each half has an index of its own, so that the identical calls that have ended are not read.
    unanswered = Q(fingerprint=fingerprint, state__in=[State.UNKNOWN, State.RUNNING])
    restored = Q(fingerprint=fingerprint, restored_at__isnull=False)
    return _one(Call.objects.in_doubt().filter(pk__in=Call.objects.filter(unanswered | restored)).exclude(pk=pk))


@Prepared
def _ran(pk: UUID, fingerprint: str, requester_id: int, since: datetime) -> QuerySet[Call, UUID]:
    ran = _others(pk, fingerprint, requester_id).filter(Q(state=State.SUCCEEDED) | Q(late_answer=State.SUCCEEDED))
    return ran.filter(finished_at__gte=since).order_by("-finished_at").values_list("pk", flat=True)[:1]


@Prepared
def _under_way(pk: UUID, fingerprint: str, requester_id: int) -> QuerySet[Call, UUID]:
    return _one(_others(pk, fingerprint, requester_id).filter(state__in=[State.RUNNING, State.NEEDS_INPUT]))


@Prepared
def _waiting(pk: UUID, fingerprint: str, requester_id: int) -> QuerySet[Call, UUID]:
    return _one(_others(pk, fingerprint, requester_id).filter(state__in=Call.UNSENT))
