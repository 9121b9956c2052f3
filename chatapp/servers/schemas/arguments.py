"""Parsing a call's arguments. They are parsed once; that value is judged, shown and sent."""

import json
import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from jsonschema.exceptions import best_match
from referencing import Registry

from chatapp.lib.errors import Refused
from chatapp.lib.exact_json import Rounded, read_float
from chatapp.lib.text import clip, storable
from chatapp.servers.schemas import dialects, undeclared
from chatapp.servers.schemas.reader import TooCostly, without_dialects

LONGEST = 250_000
DEEPEST = 32
LONGEST_CHECK = 0.25  # seconds of processor time

_spend: ContextVar[Callable[[], None]] = ContextVar("spend")  # from the budget of the check that is under way


def parse(text: str) -> dict[str, Any]:
    value = parse_value(text)
    if not isinstance(value, dict):
        raise Refused("The arguments are not a JSON object.")
    return value


def accept(value: Any) -> dict[str, Any]:
    """The same as `parse`, for arguments that came as part of other JSON."""
    _inspect(value, 1)
    return parse(json.dumps(value, ensure_ascii=False))


def parse_value(text: str) -> Any:
    """Refuses whatever two JSON parsers could read differently."""
    if len(text) > LONGEST:
        raise Refused(f"The arguments are longer than {LONGEST:,} characters.")
    try:
        value = json.loads(text.strip() or "{}", object_pairs_hook=_unique, parse_float=read_float)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The arguments are not valid JSON: {error}.") from error
    _inspect(value, 1)
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise Refused("The arguments give the same name twice.")
    return value


def _inspect(value: Any, depth: int) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise Refused("The arguments hold a number that is not finite.")
    if isinstance(value, Rounded):
        raise Refused(
            f"The arguments hold a number with more digits than can be sent: {value.written[:60]} would become "
            f"{value!r}. Give at most 15 significant digits."
        )
    if isinstance(value, str) and storable(value) != value:
        raise Refused("The arguments hold a null character or half of a Unicode pair.")
    if isinstance(value, list | dict):
        if depth > DEEPEST:
            raise Refused(f"The arguments are nested more than {DEEPEST} levels deep.")
        for entry in [*value, *value.values()] if isinstance(value, dict) else value:
            _inspect(entry, depth + 1)


def canonical(value: Any) -> Any:
    """For comparing calls: 640.0 is the same amount as 640."""
    if isinstance(value, dict):
        return {key: canonical(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [canonical(entry) for entry in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def check_call(arguments: dict[str, Any], schema: dict[str, Any]) -> None:
    """For a tool's arguments, whoever gives them. Raises Refused."""
    if why := undeclared.find(arguments, schema).refusal:
        raise Refused(why)
    check(arguments, schema)


def check(arguments: dict[str, Any], schema: dict[str, Any], misfit: str = "The arguments do not fit the tool") -> None:
    """Spare people a card that the server would reject. A schema that we cannot apply is left to the server."""
    # Anyone can add a server, and its schema could hold a regular expression or references that never finish.
    if "patternProperties" in (text := json.dumps(schema)):
        return
    skipped = [name for name in ("pattern", "uniqueItems") if f'"{name}"' in text]  # one step of these has no bound
    if skipped:
        skipped += ["not", "if", "contains"]  # here, a check that always passes could refuse a good value
    budget, deadline = iter(range(20_000)), time.thread_time() + LONGEST_CHECK

    def spend() -> None:
        if next(budget, None) is None or time.thread_time() > deadline:
            raise TooCostly

    _spend.set(spend)
    try:
        bounded = _validator_class(str(schema.get("$schema")), tuple(skipped))
        # An empty registry fetches no remote reference.
        error = best_match(bounded(without_dialects(schema), registry=Registry()).iter_errors(arguments))
    except Exception:
        return
    if error:
        place = ".".join(map(str, error.absolute_path))
        raise Refused(f"{misfit}{f' at “{place}”' if place else ''}: {clip(error.message, 300)}.")


@lru_cache(maxsize=64)
def _validator_class(dialect: str, skipped: tuple[str, ...]) -> Any:
    """Making one takes longer than most checks."""
    keywords = dialects.keywords_of(dialect) | dict.fromkeys(skipped, lambda *_: None)
    return dialects.validator_class(dialect, keywords, lambda: _spend.get()())
