"""Reading the questions that a server asks in the middle of a call."""

import json
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from chatapp.lib.addresses import validate_url
from chatapp.lib.data import Data, as_object, as_objects
from chatapp.lib.scrub import Scrubber
from chatapp.servers.mcp.errors import ServerError

MOST_AT_ONCE = 10
MOST_FIELDS = 50
LONGEST = 100_000


class Kind(models.TextChoices):
    PARKED = "parked"  # the call is sent again with the answers
    HELD = "held"  # a 2025-era server waits on the open connection
    BEFORE = "before"  # a 2025-era server refuses the call until the person has visited a page


@dataclass(frozen=True)
class Inquiry:
    kind: str
    requests: dict[str, Data]  # each has a `message`, and a `url` or a `schema`
    state: str | None = None  # the server's, to be sent back unchanged


def parked(answer: Data, scrubber: Scrubber) -> Inquiry:
    asked = {key: as_object(request) for key, request in as_object(answer.get("inputRequests")).items()}
    if any(request.get("method") != "elicitation/create" for request in asked.values()):
        words = "The server asked to use the model, or for folders. Sayso gives a server neither."
        raise ServerError(words, did_not_run=True)
    state = answer.get("requestState")
    requests = _requests({key: as_object(request.get("params")) for key, request in asked.items()}, scrubber)
    return Inquiry(Kind.PARKED, requests, state if isinstance(state, str) else None)


def held(params: Data, scrubber: Scrubber) -> Inquiry:
    return Inquiry(Kind.HELD, _requests({"question": params}, scrubber))


def before(error_data: Any, scrubber: Scrubber) -> Inquiry:
    pages = as_objects(as_object(error_data).get("elicitations"))
    return Inquiry(Kind.BEFORE, _requests({f"page-{number}": page for number, page in enumerate(pages, 1)}, scrubber))


def _requests(asked: dict[str, Data], scrubber: Scrubber) -> dict[str, Data]:
    if len(asked) > MOST_AT_ONCE or len(json.dumps(asked)) > LONGEST:
        words = f"The server asked more than {MOST_AT_ONCE} questions or {LONGEST:,} characters at once."
        raise ServerError(words, did_not_run=True)
    return {scrubber.text(key): scrubber.data(_request(params)) for key, params in asked.items()}


def _request(params: Data) -> Data:
    message = str(params.get("message") or "")
    if params.get("mode") == "url":
        try:
            validate_url(url := str(params.get("url")))
        except ValidationError:
            words = "The server asked to open something that is not a web address."
            raise ServerError(words, did_not_run=True) from None
        return {"message": message, "url": url}
    schema = as_object(params.get("requestedSchema"))
    if len(as_object(schema.get("properties"))) > MOST_FIELDS:
        raise ServerError(f"The server asked for more than {MOST_FIELDS} values in one form.", did_not_run=True)
    return {"message": message, "schema": schema}
