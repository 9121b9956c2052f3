"""Finding past calls, and what each person may see of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Upper
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.approvals import trigrams
from chatapp.approvals.models import Decision
from chatapp.approvals.redaction import Shown, shown
from chatapp.audit.keys import stamp
from chatapp.conversations.models import Call
from chatapp.conversations.models.calls import FEW, CallQuerySet
from chatapp.lib import exports
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.servers.models import Controls

MOST_TO_MASK = 5_000
COLUMNS = (
    *("id", "created_at", "requester", "server", "tool", "mode", "arguments", "proposed_arguments", "revision"),
    *("state", "note", "reason", "rules", "grant", "unasked", "approved_by", "denied_by", "decisions", "attempts"),
    *("approved_at", "started_at", "finished_at"),
)


@dataclass(frozen=True)
class Filters:
    q: str = ""
    state: str = ""
    server: str = ""
    tool: str = ""
    requester: str = ""
    decided_by: str = ""
    since: date | None = None  # both days are included, in the browser's zone or else UTC
    until: date | None = None


def find(user: User, filters: Filters, first: int | None = None) -> CallQuerySet:
    """Newest first. Given `first`, it may leave out what comes after that many."""
    if filters.since and filters.until and filters.since > filters.until:
        raise Refused(
            _("The first day, %(since)s, is after the last, %(until)s.")
            % {"since": filters.since, "until": filters.until}
        )
    wanted = {
        "state": filters.state,
        "created_at__gte": filters.since and datetime.combine(filters.since, time.min, timezone.get_current_timezone()),
        "created_at__lte": filters.until and datetime.combine(filters.until, time.max, timezone.get_current_timezone()),
    }
    calls = Call.objects.all() if user.is_admin else Call.objects.listed_for(user)
    calls = calls.filter(**{name: value for name, value in wanted.items() if value})
    for field, given in {
        "server_label": filters.server,
        "tool": filters.tool,
        "requester_name": filters.requester,
    }.items():
        if name := _typed(given):
            calls = calls.named(field, name)
    if name := _typed(filters.decided_by):
        calls = calls.filter(_decided_by(name))
    calls = calls.defer("result", "parts").prefetch_related("decisions").order_by("-created_at", "-position")
    return _search(calls, user, text, first) if (text := _typed(filters.q)) else calls


def _typed(text: str) -> str:
    return storable(text).strip()


def _decided_by(name: str) -> Q:
    votes = Decision.objects.alias(name=Upper("username")).filter(name=Upper(Value(name)))
    if len(some := list(votes.order_by().values_list("call", flat=True)[:FEW])) < FEW:
        return Q(pk__in=some)
    return Q(Exists(Decision.objects.filter(call=OuterRef("pk"), username__iexact=name)))


def _search(calls: CallQuerySet, user: User, text: str, first: int | None) -> CallQuerySet:
    named = Q(tool__icontains=text.replace(" ", "_")) | Q(tool__icontains=text)
    named |= Q(server_label__icontains=text) | Q(requester_name__icontains=text)
    if pk := _as_id(text):
        named |= Q(pk=pk)
    if (some := trigrams.candidates(text, FEW)) is not None:
        calls = calls.filter(pk__in=[*some, pk] if pk else some)
    said = Q(arguments_json__icontains=text) | Q(note__icontains=text) | Q(reason__icontains=text)
    said |= Q(Exists(Decision.objects.filter(call=OuterRef("pk"), reason__icontains=text)))
    if not user.is_admin:
        return calls.filter(named | said)
    # A match inside a masked value would let an admin spell it out, one search at a time.
    is_plain = named | (said & Q(Exists(Call.objects.visible_to(user).filter(pk=OuterRef("pk")))))
    if first and first <= MOST_TO_MASK:
        judged = calls.filter(named | said).annotate(is_plain=is_plain)
        return calls.filter(pk__in=list(islice(_despite_masks(judged, text, min(first, 200)), first)))
    others = calls.filter(said).exclude(is_plain).annotate(is_plain=Value(False))
    return calls.filter(is_plain | Q(pk__in=list(_despite_masks(others, text, 200))))


def _despite_masks(calls: CallQuerySet, text: str, at_a_time: int) -> Iterator[UUID]:
    """Those that are marked `is_plain`, or that still hold the text once they are masked."""
    masker, needle, masked = Controls.current().masker, text.lower(), 0
    for call in _in_batches(calls, at_a_time):
        masked += not call.is_plain
        if masked > MOST_TO_MASK:
            raise Refused(
                ngettext(
                    "More than %(most_to_mask)s call hold this text. Make it longer, or add another filter.",
                    "More than %(most_to_mask)s calls hold this text. Make it longer, or add another filter.",
                    MOST_TO_MASK,
                )
                % {"most_to_mask": f"{MOST_TO_MASK:,}"}
            )
        if call.is_plain or any(needle in part.lower() for part in _words(shown(call, masker))):
            yield call.pk


def _in_batches(calls: CallQuerySet, size: int) -> Iterator[Any]:
    """For calls that are newest first. No cursor stays open, and PostgreSQL does not send them all at once."""
    rest, seen = calls, list[Call]()
    while batch := list(rest[:size]):
        yield from batch
        if len(batch) < size:
            return
        until = batch[-1].created_at
        seen = [call for call in seen + batch if call.created_at == until]
        rest = calls.filter(created_at__lte=until).exclude(pk__in=[call.pk for call in seen])


def _words(seen: Shown) -> list[str]:
    return [seen.call.arguments_json, seen.call.note, seen.call.reason, *(vote.reason for vote in seen.decisions)]


def _as_id(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None


def in_full(user: User, calls: list[Call]) -> set[UUID]:
    """Those that this person may see unmasked. An admin may not, just for being one."""
    return set(Call.objects.visible_to(user).filter(pk__in=[call.pk for call in calls]).values_list("pk", flat=True))


def shown_to(user: User, calls: Iterable[Call]) -> list[Shown]:
    calls = list(calls)
    full, masker = in_full(user, calls), Controls.current().masker
    return [shown(call, None if call.pk in full else masker) for call in calls]


def export(calls: CallQuerySet, kind: str) -> StreamingHttpResponse:
    """Masked for everyone, since a file travels."""

    def rows() -> Iterator[dict[str, Any]]:
        masker = Controls.current().masker
        for call in _in_batches(calls, 200):
            yield as_row(shown(call, masker))

    return exports.download("activity", kind, COLUMNS, rows())


def as_row(seen: Shown) -> dict[str, Any]:
    call, votes = seen.call, seen.decisions
    times = {name: getattr(call, name) for name in ("created_at", "approved_at", "started_at", "finished_at")}
    if call.ran_unasked:
        times["approved_at"] = None
    return {
        "id": str(call.pk),
        "requester": call.requester_name,
        "server": call.server_label,
        "mode": "hosted" if call.hosted else "direct",
        **{name: getattr(call, name) for name in ("tool", "arguments", "revision", "state", "note", "reason")},
        "proposed_arguments": call.proposed if call.is_edited else None,
        "rules": call.basis.get("rules", []),
        "grant": call.basis.get("grant"),
        "unasked": call.ran_unasked,
        "approved_by": ", ".join(call.approvers),
        "denied_by": ", ".join(vote.username for vote in votes if not vote.approve),
        "decisions": [
            {
                "by": vote.username,
                "decision": "approve" if vote.approve else "deny",
                "revision": vote.revision,
                "edited": vote.is_edit,
                "token": vote.token,
                "reason": vote.reason,
                "at": stamp(vote.created_at),
            }
            for vote in votes
        ],
        "attempts": call.attempts,
        **{name: moment and stamp(moment) for name, moment in times.items()},
    }
