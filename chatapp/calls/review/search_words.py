"""What each word of a search in Activity can stand for. A row shows stored text, tidied up, and words of our own."""

import json
import re
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.contrib.auth.models import Group
from django.db.models import Exists, OuterRef, Q
from django.utils.dates import MONTHS_3
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.lib.text import storable

State = Call.State
_MARKS = "#$€£¥\"'“”‘’()[]{},.;:!?…·"  # these stand around a word, in a row or in what someone types
_TALLY = r"\d{1,3} of (\d{1,3})"
_REVEALED = re.compile(r"\\u([0-9a-f]{4})|\\u\{(10[0-9a-f]{4}|[0-9a-f]{5})\}")


@dataclass(frozen=True)
class Spelling:
    text: str  # every match holds it, in some letter case
    pattern: str = ""  # where that is not enough. Python and PostgreSQL must read it alike.

    def in_field(self, field: str) -> Q:
        found = Q()
        if self.text.isascii():
            found &= Q(**{f"{field}__icontains": self.text})
        if self.pattern:
            found &= Q(**{f"{field}__iregex": self.pattern})
        return found

    def is_in(self, text: str) -> bool:
        return bool(re.search(self.pattern or re.escape(self.text), text, re.IGNORECASE))


@dataclass(frozen=True)
class Word:
    spellings: list[Spelling]
    described: Q  # calls whose row has it among our own words, such as its state. Empty if there are none.

    def in_fields(self, *fields: str) -> Q:
        return reduce(or_, (spelling.in_field(field) for field in fields for spelling in self.spellings))

    def is_in(self, text: str) -> bool:
        return any(spelling.is_in(text) for spelling in self.spellings)


def words_of(search: str) -> list[Word]:
    """A call must have all of them, in any order."""
    pieces = [found[0] for found in re.finditer(rf"{_TALLY}\b|\S+", search)]
    texts = [text for piece in pieces if (text := piece.strip(_MARKS))] or pieces
    # A number beside other words is an order or an amount far more often than a day.
    may_be_date = len(texts) == 1 or any(map(_month_named, texts))
    words = []
    for text in dict.fromkeys(texts):
        spellings = _spellings(text)
        described = _in_phrases(text) | _in_groups(spellings) | _in_time(text, may_be_date)
        words.append(Word(spellings, described))
    return words


def _spellings(text: str) -> list[Spelling]:
    hidden = storable(_REVEALED.sub(lambda found: chr(int(found[1] or found[2], 16)), text))
    in_json = json.dumps(hidden, ensure_ascii=False)[1:-1]
    return [*map(in_any_case, dict.fromkeys([text, hidden, in_json])), *_as_number(text)]


def in_any_case(text: str) -> Spelling:
    """SQLite folds the case of ASCII only, and so does PostgreSQL in some locales."""
    if text.isascii():
        return Spelling(text)
    letters = ("|".join(map(re.escape, sorted({each, each.lower(), each.upper()}))) for each in text)
    return Spelling(text, "".join(f"(?:{cases})" for cases in letters))


def _as_number(text: str) -> list[Spelling]:
    """JSON has 1200.5 for what a person writes as 1,200.50 or 1200,50."""
    found = re.fullmatch(r"(-?\d+|-?\d{1,3}(?:,\d{3})+)(?:(?:\.|,(?!\d{3}))(\d+))?", text, re.ASCII)
    if not found:
        return []
    whole, decimals = found[1].replace(",", ""), (found[2] or "").rstrip("0")
    plain, zeros = whole, r"(?:\.0+)?"
    if decimals:
        plain, zeros = f"{whole}.{decimals}", "0*"
    if plain == text:
        return []
    return [Spelling(plain, rf"(?<![0-9.]){re.escape(plain)}{zeros}(?!\.?[0-9])")]


def _phrases() -> list[tuple[str, Q]]:
    """What `Card` says of a call in a list. A test holds the two together."""
    waits, was_asked = Q(state=State.PENDING), Q(Exists(Requirement.objects.filter(call=OuterRef("pk"))))
    tallies = [ngettext("%(given)s of %(needed)s approval", "%(given)s of %(needed)s approvals", n) for n in (1, 2)]
    return [
        (_("Needs your say-so"), waits),
        (_("Waiting for %(whom)s"), waits),
        (_(" and "), waits),
        (_("Approved"), Q(state=State.APPROVED)),
        (_("Waiting for its server"), Q(state=State.APPROVED)),
        (_("Running"), Q(state=State.RUNNING)),
        (_("Waiting for an answer"), Q(state=State.NEEDS_INPUT)),
        (_("Ran"), Q(state=State.SUCCEEDED)),
        (_("Failed"), Q(state=State.FAILED)),
        (_("Outcome unknown"), Q(state=State.UNKNOWN)),
        (_("Denied"), Q(state=State.DENIED)),
        (_("Blocked"), Q(state=State.BLOCKED)),
        (_("Expired"), Q(state=State.EXPIRED)),
        (_("Withdrawn"), Q(state=State.CANCELLED)),
        (_("Approved by %(approvers)s."), Q(Exists(Decision.objects.filter(call=OuterRef("pk"), approve=True)))),
        (_("Edited by %(names)s."), Q(Exists(Decision.objects.filter(call=OuterRef("pk"), is_edit=True)))),
        (_("agent"), Q(agent_id__isnull=False)),
        (_("Approved in advance."), Q(basis__has_key="grant")),
        (_("Allowed by “%(allowing)s”."), Q(basis__rules__0__effect="allow")),
        (_("%(given)s of %(needed)s from %(whom)s"), was_asked),
        *((tally, was_asked) for tally in tallies),
    ]


def _in_phrases(text: str) -> Q:
    if tally := re.fullmatch(_TALLY, text):
        return Q(Exists(Requirement.objects.filter(call=OuterRef("pk"), approvals=int(tally[1]))))
    found = Q()
    for phrase, calls in _phrases():
        if text.casefold() in [word.strip(_MARKS) for word in re.sub(r"%\(\w+\)s", "", phrase).casefold().split()]:
            found |= calls
    return found


def _in_groups(spellings: list[Spelling]) -> Q:
    """A waiting call's row names its reviewers."""
    named = Group.objects.filter(reduce(or_, (spelling.in_field("name") for spelling in spellings)))
    reports = User.objects.filter(reduce(or_, (each.in_field("manager__username") for each in spellings)))
    if not named.exists() and not reports.exists():
        return Q()
    asked = Q(group__in=named) | Q(added_group__in=named) | Q(manager__in=reports.values("manager"))
    return Q(state=State.PENDING) & Q(Exists(Requirement.objects.filter(asked, call=OuterRef("pk"))))


def _month_named(text: str) -> int | None:
    return next((number for number, name in MONTHS_3.items() if name.strip(".").casefold() == text.casefold()), None)


def _in_time(text: str, may_be_date: bool) -> Q:
    """A row ends in a time such as “31 Dec 2026, 08:46”."""
    if month := _month_named(text):
        return Q(created_at__month=month)
    if time := re.fullmatch(r"(\d\d):(\d\d)", text):
        return Q(created_at__hour=int(time[1]), created_at__minute=int(time[2]))
    if may_be_date and re.fullmatch(r"20\d\d", text):
        return Q(created_at__year=int(text))
    if may_be_date and re.fullmatch(r"[12]?\d|3[01]", text):
        return Q(created_at__day=int(text))
    return Q()
