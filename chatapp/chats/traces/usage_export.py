"""One table of a month's usage, as a CSV file."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, get_args

from django.conf import settings
from django.http import StreamingHttpResponse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from chatapp.chats.traces.usage_report import Report
from chatapp.lib import exports
from chatapp.lib.errors import Refused
from chatapp.usage.totals import Totals

Grouping = Literal["day", "user", "group", "model", "server"]
_SPEND = (
    *("requests", "input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens"),
    *("cost", "estimate", "currency", "without_cost", "without_tokens"),
)
_CALLS = ("sent", "failed", "unknown", "waiting", "expired", "decided", "median_wait", "longest_wait")


def download(report: Report, by: str, person: str) -> StreamingHttpResponse:
    """The columns have the API's names. A figure that is unknown is an empty cell."""
    if by not in get_args(Grouping):
        raise Refused(_("Usage is grouped by one of: %(groupings)s.") % {"groupings": ", ".join(get_args(Grouping))})
    columns: tuple[str, ...]
    if by == "server":
        columns, rows = _CALLS, [asdict(figures) for figures in report.servers]
    else:
        columns, rows = _SPEND, list(_spend(report, by))
    cells = ({name: _plain(value) for name, value in row.items()} | {"month": str(report.month)} for row in rows)
    name = slugify(f"usage {report.month} {person} by {by}")
    return exports.download(name, "csv", ("month", by, *columns), cells)


def _spend(report: Report, by: str) -> Iterator[dict[str, Any]]:
    tables: dict[str, dict[Any, Totals]] = {
        "day": report.days,
        "user": report.people,
        "group": report.groups,
        "model": report.models,
    }
    for key, totals in tables[by].items():
        if totals.requests:
            yield {by: str(key), "currency": settings.CURRENCY, **asdict(totals)}


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    if isinstance(value, timedelta):
        return round(value.total_seconds(), 3)
    return value
