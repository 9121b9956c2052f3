"""The geometry of the bar charts, in percent. It goes into SVG attributes, since a page may have no inline style."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from chatapp.chats.traces.timeline import Step, Timeline
from chatapp.chats.traces.usage_report import Report
from chatapp.usage.prices import money
from chatapp.usage.totals import Totals

THINNEST = 0.6  # so that a small figure still shows


@dataclass(frozen=True)
class Bar:
    label: Any
    row: Any
    length: float
    start: float = 0
    words: str = ""
    is_unknown: bool = False  # wholly or in part


def _share(value: float | Decimal | None, most: float | Decimal) -> float:
    return round(max(100 * float(value) / float(most), THINNEST), 2) if value and most else 0


def _bars(rows: dict[Any, Totals], measure: str) -> list[Bar]:
    most = max((getattr(row, measure) or 0 for row in rows.values()), default=0)
    return [
        Bar(
            label,
            row,
            _share(getattr(row, measure), most),
            words=getattr(row, f"{measure}_in_words"),
            is_unknown=bool(getattr(row, f"without_{measure}")),
        )
        for label, row in rows.items()
    ]


def of_report(report: Report, measure: str) -> dict[str, Any]:
    """`measure` is "cost" or "tokens". Without one, it is the cost if anything cost money."""
    if measure not in ("cost", "tokens"):
        measure = "cost" if report.total.cost else "tokens"
    days = _bars(report.days, measure)
    top = max(getattr(row, measure) or 0 for row in report.days.values())
    waited = [row for row in report.servers if row.decided or row.waiting or row.expired]
    waits = {row: row.median_wait.total_seconds() if row.median_wait else 0 for row in waited}
    return {
        "measure": measure,
        "days": days,
        "busy_days": [bar for bar in days if bar.row.requests],
        "has_unknown_days": any(bar.is_unknown for bar in days),
        "top": top and (money(Decimal(top)) if measure == "cost" else f"{top:,}"),
        "people": sorted(_bars(report.people, measure), key=lambda bar: -bar.length),
        "groups": sorted(_bars(report.groups, measure), key=lambda bar: -bar.length) if any(report.groups) else [],
        "models": sorted(_bars(report.models, measure), key=lambda bar: -bar.length),
        "waits": [Bar(row.server, row, _share(wait, max(waits.values()))) for row, wait in waits.items()],
        "failures": [Bar(row.server, row, _share(row.failure_rate, 1)) for row in report.servers if row.sent],
    }


def of_timeline(timeline: Timeline) -> list[Bar]:
    """A wait for a person can be hours in a turn of seconds. It is drawn no longer than all the rest together."""
    spans = [(step, step.started_at, step.finished_at or timeline.end) for step in timeline.steps]
    moments = sorted({moment for _, start, end in spans for moment in (start, end)})
    order = {moment: position for position, moment in enumerate(moments)}
    busy = {slot for step, start, end in spans if step.kind != "person" for slot in range(order[start], order[end])}
    seconds = [(moments[slot + 1] - moments[slot]).total_seconds() for slot in range(len(moments) - 1)]
    longest_idle = sum(seconds[slot] for slot in busy) or 1
    places = [0.0]
    for slot, length in enumerate(seconds):
        places.append(places[-1] + (length if slot in busy else min(length, longest_idle)))

    def bar(step: Step, start: float, end: float) -> Bar:
        length = _share(end - start, places[-1]) or THINNEST
        return Bar(step, timeline.length_of(step), length, round(min(100 * start / (places[-1] or 1), 100 - length), 2))

    return [bar(step, places[order[start]], places[order[end]]) for step, start, end in spans]
