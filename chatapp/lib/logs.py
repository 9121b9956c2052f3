"""The log's two formats. Both take secrets out of whatever a library or a traceback puts in a line."""

import json
import logging
import re
import time
from datetime import UTC, datetime

from chatapp.lib.scrub import MASK, Scrubber

# A URL's password and query, a bearer token, and the secret part of a one-time link.
_TELLTALE = re.compile(
    r"(?P<a>://)[^\s/@]+(?=@)|(?P<b>://[^\s?]{1,2000}\?)[^\s'\"]+|(?P<c>\bBearer )[^\s'\"]+"
    r"|(?P<d>/(?:setup|accounts/join|accounts/reset|demo/enter)/)(?!<)[^\s'\"]+"
)
FIELDS = ("method", "route", "status", "seconds", "user")  # other extras could hold anything, such as a request


def harmless(text: str, scrubber: Scrubber) -> str:
    return _TELLTALE.sub(lambda found: found[found.lastindex or 0] + MASK, scrubber.text(text))


class Plain(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__("{asctime} {levelname} {name} {message}", style="{")
        self._scrubber = Scrubber(secrets)

    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record), self._scrubber)


class Json(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__()
        self._scrubber = Scrubber(secrets)

    def format(self, record: logging.LogRecord) -> str:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["traceback"] = self.formatException(record.exc_info)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            **{name: harmless(text, self._scrubber) for name, text in texts.items() if text},
            **{name: getattr(record, name) for name in FIELDS if hasattr(record, name)},
        }
        return json.dumps(line, default=str)


def note_request(method: str | None, route: str, status: int, arrived: float, user_id: int | None) -> None:
    """A line of the access log. `route` is the pattern, never the path or the query, which can hold a secret."""
    values = ((method or "")[:10], route, status, round(time.monotonic() - arrived, 3), user_id)
    facts = dict(zip(FIELDS, values, strict=True))
    logging.getLogger("chatapp.access").info(
        "%(method)s %(route)s %(status)s %(seconds)ss user=%(user)s", facts, extra=facts
    )
