"""Finding past calls, and what each person may see of them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, Value, When
from django.db.models.functions import Upper
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.audit.keys import stamp
from chatapp.calls.evidence.redaction import Shown, shown
from chatapp.calls.models import Call, Decision
from chatapp.calls.models.queries import FEW, CallQuerySet, opening
from chatapp.calls.review import trigrams
from chatapp.calls.review.search_words import Word, in_any_case, words_of
from chatapp.lib import exports
from chatapp.lib.errors import Refused
from chatapp.lib.text import humanize, storable
from chatapp.servers.models import Controls, Tool

MOST_TO_MASK = 5_000
COLUMNS = (
    *("id", "created_at", "requester", "server", "tool", "mode", "arguments", "proposed_arguments", "revision"),
    *("state", "note", "reason", "rules", "grant", "unasked", "approved_by", "denied_by", "decisions", "attempts"),
    *("approved_at", "started_at", "finished_at", "origin", "agent"),
)
_ORIGINS = {"chat": Q(by_hand=False, agent_id=None), "hand": Q(by_hand=True), "agent": Q(agent_id__isnull=False)}


@dataclass(frozen=True)
class Filters:
    q: str = ""
    state: str = ""
    server: str = ""
    tool: str = ""
    requester: str = ""
    origin: str = ""
    agent: str = ""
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
    calls = Call.objects.all() if user.oversees else Call.objects.listed_for(user)
    calls = calls.filter(**{name: value for name, value in wanted.items() if value})
    for field, given in {"server_label": filters.server, "requester_name": filters.requester}.items():
        if name := _typed(given):
            calls = calls.named(field, name)
    if filters.origin:
        calls = calls.filter(_ORIGINS[filters.origin])
    if name := _typed(filters.agent):
        calls = calls.filter(_ORIGINS["agent"], agent_name__iexact=name)
    if name := _typed(filters.tool):
        calls = _of_tool(calls, name)
    if name := _typed(filters.decided_by):
        calls = calls.filter(_decided_by(name))
    calls = calls.defer("result", "parts").prefetch_related("decisions").order_by("-created_at", "-position")
    return _search(calls, user, text, first) if (text := _typed(filters.q)) else calls


def _typed(text: str) -> str:
    return storable(text).strip()


def _of_tool(calls: CallQuerySet, name: str) -> CallQuerySet:
    """By its exact name, or by the title that its rows show."""
    titled = [opening(Value(each)) for each in _titled(name)]
    if not titled and humanize(name).casefold() != name.casefold():
        return calls.named("tool", name)
    title = _letters(name)
    openings = Call.objects.order_by().values_list(opening("tool"), flat=True).distinct()
    alike = [
        each for each in openings if _letters(each) == title or (len(each) == 100 and title.startswith(_letters(each)))
    ]
    return calls.alias(tool_opening=opening("tool")).filter(tool_opening__in=[*alike, *titled])


def _titled(title: str) -> list[str]:
    """The names of the tools that their servers give this title."""
    tools = Tool.objects.only("name", "listed_title", "annotations")
    return [
        tool.name
        for tool in tools
        if tool.title != tool.heading and title.casefold() in (tool.title.casefold(), tool.heading.casefold())
    ]


def _letters(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _decided_by(name: str) -> Q:
    """Whoever settles a call casts no vote, and is named in its note."""
    note = f"Settled by {name}:"
    settled = Q(settled=True) & in_any_case(note).in_field("note")
    if (noted := trigrams.candidates([note], FEW)) is not None:
        settled &= Q(pk__in=noted)
    votes = Decision.objects.alias(name=Upper("username")).filter(name=Upper(Value(name)))
    if len(some := list(votes.order_by().values_list("call", flat=True)[:FEW])) < FEW:
        return Q(pk__in=some) | settled
    return Q(Exists(Decision.objects.filter(call=OuterRef("pk"), username__iexact=name))) | settled


def _matches(word: Word) -> tuple[Q, Q]:
    """The calls that have this word where nothing is ever masked, and those that have it where something may be.

    No index narrows the search on PostgreSQL, or for a word of one or two characters. Its work then grows with the
    calls that it passes before its page is full.
    """
    votes = Decision.objects.filter(call=OuterRef("pk"))
    named = word.in_fields("tool", "tool_title", "server_label", "requester_name", "agent_name")
    named |= word.in_fields("basis__rules__0__name")
    named |= Q(Exists(votes.filter(word.in_fields("username"))))
    said = word.in_fields("arguments_json", "note", "reason") | Q(Exists(votes.filter(word.in_fields("reason"))))
    if pk := _as_id(word.spellings[0].text):
        named |= Q(pk=pk)
    if (some := trigrams.candidates([spelling.text for spelling in word.spellings], FEW)) is not None:
        among = Q(pk__in=list(filter(None, [*some, pk])))
        named, said = among & named, among & said
    return named | word.described, said


def _search(calls: CallQuerySet, user: User, text: str, first: int | None) -> CallQuerySet:
    words = words_of(text)
    matches = [_matches(word) for word in words]
    calls = calls.filter(*(named | said for named, said in matches))
    if not user.oversees:
        return calls
    # A match inside a masked value would let an admin spell it out, one search at a time.
    is_visible = Q(Exists(Call.objects.visible_to(user).filter(pk=OuterRef("pk"))))
    is_plain = is_visible | Q(*(named for named, _said in matches))
    judged = calls.annotate(
        is_visible=is_visible,
        **{f"names_{at}": Case(When(named, then=True), default=False) for at, (named, _said) in enumerate(matches)},
    )
    if first and first <= MOST_TO_MASK:
        return calls.filter(pk__in=list(islice(_despite_masks(judged, words, min(first, 200)), first)))
    # A comparison with a rule that a call does not have is null, which `exclude` would leave out too.
    others = judged.alias(is_plain=Case(When(is_plain, then=True), default=False)).filter(is_plain=False)
    return calls.filter(is_plain | Q(pk__in=list(_despite_masks(others, words, 200))))


def _despite_masks(calls: CallQuerySet, words: list[Word], at_a_time: int) -> Iterator[UUID]:
    """Those that are marked `is_visible`, or that still hold every word once they are masked."""
    masker, masked = Controls.current().masker, 0
    for call in _in_batches(calls, at_a_time):
        in_doubt = [word for at, word in enumerate(words) if not getattr(call, f"names_{at}")]
        if call.is_visible or not in_doubt:
            yield call.pk
            continue
        masked += 1
        if masked > MOST_TO_MASK:
            raise Refused(
                ngettext(
                    "More than %(most_to_mask)s call hold this text. Make it longer, or add another filter.",
                    "More than %(most_to_mask)s calls hold this text. Make it longer, or add another filter.",
                    MOST_TO_MASK,
                )
                % {"most_to_mask": f"{MOST_TO_MASK:,}"}
            )
        seen = shown(call, masker)
        texts = [seen.call.arguments_json, seen.call.note, seen.call.reason, *(vote.reason for vote in seen.decisions)]
        if all(any(map(word.is_in, texts)) for word in in_doubt):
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
    masker = Controls.current().masker
    rows = (as_row(shown(call, masker)) for call in _in_batches(calls, 200))
    return exports.download("activity", kind, COLUMNS, rows)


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
        "decisions": [{"by": vote.username, **vote.facts} for vote in votes],
        "attempts": call.attempts,
        **{name: moment and stamp(moment) for name, moment in times.items()},
        "origin": call.origin,
        "agent": call.agent_name or None,
    }
