"""Rows as CSV or JSON Lines, a line at a time."""

import csv
import json
import re
from collections.abc import AsyncIterator, Generator, Iterable, Iterator, Sequence
from itertools import islice

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from chatapp.lib.data import Data
from chatapp.lib.text import reveal

TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}
_FORMULA = tuple("=+-@＝＋－＠\t\r\n")
# Where a spreadsheet expects semicolons or tabs, it ignores our quotes, and a cell can start inside one of ours.
_INNER_FORMULA = re.compile(r'([;\t\n][ "]*)([=+\-@＝＋－＠])')


class _Echo:
    def write(self, line: str) -> str:
        return line


def lines(kind: str, columns: Sequence[str], rows: Iterable[Data], bom: str = "") -> Generator[str, None, None]:
    if kind == "jsonl":
        yield from (json.dumps(row, default=str) + "\n" for row in rows)
        return
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_ALL)
    yield bom + writer.writerow(columns)
    for row in rows:
        yield writer.writerow([_cell(row[column]) for column in columns])


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        text = _INNER_FORMULA.sub(r"\1'\2", value)
    else:
        text = json.dumps(value, ensure_ascii=False, default=str)
        text = _INNER_FORMULA.sub(lambda found: f"{found[1]}\\u{ord(found[2]):04x}", text)  # the same JSON value
    # A spreadsheet would run it as a formula, and some trim spaces first.
    return "'" * text.lstrip(" ").startswith(_FORMULA) + reveal(text)


def download(name: str, kind: str, columns: Sequence[str], rows: Iterable[Data]) -> StreamingHttpResponse:
    """`rows` may read the database as it goes, but must keep no cursor open."""
    # Without a byte-order mark, Excel does not read a CSV file as UTF-8.
    return attachment(f"{name}.{kind}", TYPES[kind], lines(kind, columns, rows, bom="\ufeff"))


def attachment(name: str, media_type: str, source: Generator[str, None, None]) -> StreamingHttpResponse:
    response = StreamingHttpResponse(_pieces(source), content_type=media_type)
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


async def _pieces(source: Generator[str, None, None]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator to its end before sending anything."""
    try:
        # Always on one thread of the request's own, so that it takes none from people's chats.
        while piece := await sync_to_async(_take)(source):
            yield piece
    finally:
        await sync_to_async(source.close)()


def _take(source: Iterator[str]) -> str:
    try:
        return "".join(islice(source, 200))
    finally:
        if connection.vendor == "postgresql" and not connection.in_atomic_block:
            connection.close()  # back to the pool, however long the reader takes
