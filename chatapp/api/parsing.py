"""Reading a request's JSON so that nothing in it changes unnoticed."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError
from ninja.parser import Parser

from chatapp.lib.errors import Refused
from chatapp.lib.exact_json import read_float


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        """A rounded number is only marked: it does no harm as a temperature, and is refused as an argument."""
        return json.loads(request.body, parse_float=read_float, object_pairs_hook=_unique)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for name, entry in pairs:
        if name in value:
            raise Refused(f"The body gives the name {json.dumps(name[:100])} twice.")
        value[name] = entry
    return value


def read_exactly(api: NinjaAPI) -> None:
    api.parser = ExactParser()

    @api.exception_handler(HttpError)
    def with_its_cause(request: HttpRequest, error: HttpError) -> HttpResponse:
        # Ninja wraps whatever a parser raises in an error that names no cause.
        if isinstance(error.__cause__, Refused):
            return api.on_exception(request, error.__cause__)
        return api.create_response(request, {"detail": str(error)}, status=error.status_code)
