"""The calls of one tool that wait for one person, as a table. Its view and the socket both ask here."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review import bulk, cautions, filters, queue
from chatapp.lib.prepared import remembering
from chatapp.lib.text import reveal
from chatapp.web.presenters import alike_columns as columns
from chatapp.web.presenters import paging
from chatapp.web.presenters.argument_rows import Argument, rows_of
from chatapp.web.presenters.cards import STATE_WORDS, Card, KnownServers, name_rules
from chatapp.web.presenters.previews.shapes import Number
from chatapp.web.presenters.screens import Context

State = Call.State
LONGEST_COUNT = 200  # characters of a preview that is one number; longer ones are not parsed for the table
MOST_COLUMNS = 10  # Rarer arguments share one more.


@dataclass(frozen=True)
class Group:
    """The way from the queue's list to a table."""

    call: Call  # its oldest
    count: int
    url: str


@dataclass
class Column:
    name: str
    label: str
    is_amount: bool = False
    sums: list[str] = field(default_factory=list)
    uncounted: int = 0  # values that the sums leave out


@dataclass
class Cell:
    column: Column
    argument: Argument | None  # None if it is not given, or does not fit
    is_given: bool
    odd: str = ""
    amount: str = ""  # if its column is added up
    unit: str = ""
    is_uncounted: bool = False


@dataclass
class Row:
    card: Card
    why_opened: str
    arguments: dict[str, Any]
    given: dict[str, Any]  # those that may get a column
    shown: dict[str, Argument]  # those that fit
    count: Number | None  # what its preview says, if that is one number
    odd_requester: bool = False
    cells: list[Cell] = field(default_factory=list)
    others: list[Argument] = field(default_factory=list)

    @property
    def is_odd(self) -> bool:
        return self.odd_requester or bool(self.others) or any(cell.odd for cell in self.cells)


def groups_among(calls: list[Call], chosen: dict[str, str]) -> list[Group]:
    """`calls` are from the list of those that wait for this person. The largest group comes first."""
    alike: dict[tuple[int, str], list[Call]] = {}
    for call in dict.fromkeys(calls):
        if call.state == State.PENDING and call.server_id:
            alike.setdefault((call.server_id, call.tool), []).append(call)
    groups = [
        Group(found[0], len(found), f"{reverse('alike', args=[server])}?{urlencode(chosen | {'tool': tool})}")
        for (server, tool), found in alike.items()
        if _several_fit(found)
    ]
    return sorted(groups, key=lambda group: -group.count)


def _several_fit(calls: list[Call]) -> bool:
    """A table is no help if its calls have to be opened one by one."""
    fitting = (call for call in calls if not bulk.why_call_does_not_fit(call.arguments))
    return len(list(islice(fitting, 2))) == 2


def table(user: User, server_id: int, query: QueryDict) -> Context:
    chosen = filters.chosen_in(query)
    with remembering():
        page = _page(user, server_id, chosen, paging.number_in(query.get("page")))
        warnings, servers = cautions.of_each(page.rows), KnownServers(user)
        rows = [_row(Card(call, user, True, servers), warnings[call.pk]) for call in page.rows]
    names = _column_names(rows)
    units = _unit_names(rows)
    for at in columns.exceptions(dict(enumerate((call.requester_id, call.agent_id) for call in page.rows))):
        rows[at].odd_requester = True
    for row in rows:
        row.others = [argument for name, argument in row.shown.items() if name not in names]
    filled = [_fill(Column(each.key, each.label), rows, units) for each in rows_of(dict.fromkeys(names))]
    return {
        "server_id": server_id,
        "chosen": chosen,
        "query": urlencode(chosen),
        "page": page,
        "call": page.rows[0] if rows else None,
        "tool": page.rows[0].find_tool() if rows else None,
        "rows": rows,
        "columns": filled,
        "has_sums": any(column.sums for column in filled),
        "has_others": any(row.others for row in rows),
        "to_open": sum(bool(row.why_opened) for row in rows),
        "why": _why_asked([row.card for row in rows]),
        "rule_messages": list(dict.fromkeys(message for call in page.rows for message in call.rule_messages)),
    }


def _page(user: User, server_id: int, chosen: dict[str, str], number: int) -> paging.Page:
    """Past the end, the first page: the list shrinks as it is decided."""
    waiting = queue.waiting_in_parts(user, queue.some_waiting(user))[0]
    alike = filters.narrow(waiting, {"tool": ""} | chosen).filter(server=server_id, state=State.PENDING)
    alike = alike.select_related("server", "requester__owners")
    start = (number - 1) * bulk.MOST_CALLS
    found = list(alike[start : start + bulk.MOST_CALLS + 1])
    if not found and number > 1:
        return _page(user, server_id, chosen, 1)
    return paging.Page(found[: bulk.MOST_CALLS], number, len(found) > bulk.MOST_CALLS)


def _row(card: Card, warnings: list[str]) -> Row:
    arguments = card.call.arguments
    first = list(arguments.items())[: 2 * MOST_COLUMNS]
    given = {name: value for name, value in first if len(name) <= bulk.LONGEST_NAME}
    fitting = {name: value for name, value in given.items() if not bulk.why_value_does_not_fit(value)}
    shown = {each.key: each for each in rows_of(fitting)}
    return Row(card, bulk.why_opened(card.call, warnings), arguments, given, shown, _count_in_preview(card))


def _count_in_preview(card: Card) -> Number | None:
    stored = card.call.preview
    if not stored or not stored.is_ready or stored.after is not None or len(stored.text) > LONGEST_COUNT:
        return None
    content = card.preview.view.content if card.preview else None
    return content if isinstance(content, Number) else None


def _why_asked(cards: list[Card]) -> str:
    names = list(dict.fromkeys(name for card in cards for name in card.rule_names))
    reasons = [name_rules(names)] if names else []
    reasons += dict.fromkeys(card.why for card in cards if not card.rule_names)
    return "; ".join(reasons)


def _column_names(rows: list[Row]) -> list[str]:
    counts = Counter(name for row in rows for name in row.given)
    commonest = dict(counts.most_common(MOST_COLUMNS))
    return [name for name in counts if name in commonest]


def _unit_names(rows: list[Row]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row.shown)
    return [name for name in names if columns.is_unit(name, (row.given.get(name) for row in rows))]


def _unit_in(row: Row, names: list[str]) -> str:
    return " / ".join(reveal(str(row.given[name])) if name in row.shown else _("(no unit)") for name in names)


def _fill(column: Column, rows: list[Row], unit_names: list[str]) -> Column:
    """Give each row its cell."""
    values = {at: row.arguments[column.name] for at, row in enumerate(rows) if column.name in row.arguments}
    amounts = columns.amounts_in(column.name, values)
    uncounted = {at for at, value in values.items() if amounts and value is not None and at not in amounts}
    column.is_amount, column.uncounted = bool(amounts), len(uncounted)
    unit_names = columns.units_of(column.name, unit_names)
    units = [_unit_in(row, unit_names) for row in rows]
    by_unit = columns.by_unit(amounts, units)
    odd = _odd_ones(column.name, rows, amounts) | columns.outliers_by_unit(by_unit)
    odd |= dict.fromkeys(uncounted, _("Not counted"))
    if len(by_unit) <= columns.MOST_UNITS:
        column.sums = [f"{columns.total(alike.values())} {unit}".strip() for unit, alike in by_unit.items()]
    for at, row in enumerate(rows):
        cell = Cell(column, row.shown.get(column.name), at in values, odd.get(at, ""))
        if column.sums and at in amounts:
            cell.amount, cell.unit = f"{amounts[at]:f}", units[at]
        cell.is_uncounted = bool(column.sums) and at in uncounted
        row.cells.append(cell)
    return column


def _odd_ones(name: str, rows: list[Row], amounts: dict[int, Decimal]) -> dict[int, str]:
    shown = {at: amounts.get(at, row.shown[name].value) for at, row in enumerate(rows) if name in row.shown}
    odd = dict.fromkeys(columns.exceptions(shown), _("Differs"))
    for at in columns.exceptions({at: name in row.given for at, row in enumerate(rows)}):
        odd[at] = _("Extra") if name in rows[at].given else _("Missing")
    return odd


def results(user: User, decided: list[bulk.Result], *, approve: bool) -> Context:
    """What became of each call that was ticked."""
    calls = bulk.find_decided(user, [each.id for each in decided])
    voted, refused = [], []
    for each in decided:
        call = calls.get(each.id)
        line = {"id": each.id, "card": call and Card(call, user, False, KnownServers(user))}
        if each.status == 200:
            voted.append(line | {"words": _standing(call) if call else _("Your vote was stored.")})
        else:
            refused.append(line | {"words": each.detail})
    waiting = sum(each.status == 200 and each.id in calls and calls[each.id].state == State.PENDING for each in decided)
    return {"approve": approve, "voted": voted, "refused": refused, "waiting": waiting}


def _standing(call: Call) -> str:
    if call.state == State.PENDING:
        return _("Waits for someone else")
    # This is not kept up to date, so it does not say "Running".
    return str(STATE_WORDS[State.APPROVED if call.state in Call.OPEN else call.state])
