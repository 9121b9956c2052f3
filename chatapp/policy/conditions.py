"""A rule's `when` and a preview's values, in CEL. Only this module knows the library."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from chatapp.policy import paths, reading, sql
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import Facts
from chatapp.policy.totals import Scope, Sums, is_number

LONGEST = 2_000
NO_CHAT = "an agent has no chat here, and Sayso cannot know what it has read"
NO_RECENT = "recent holds only the requester's calls, and this rule counts other people's too"
NO_COUNT = (
    "Sayso counts rows only for one plain UPDATE or DELETE of one table, "
    "with no join, subquery, LIMIT or random value, and only with named parameters that hold everyday values"
)
_OURS = "Sayso says "  # marks the words of our own functions among the library's errors


def _sum(numbers: list[Any]) -> float:
    if not all(map(is_number, numbers)):
        raise Unclear("it expected numbers to add up and found something else")
    return float(sum(Decimal(str(number)) for number in numbers))  # 0.1 + 0.2 must not pass a limit of 0.3


def _sql(text: str, dialect: str) -> dict[str, Any]:
    """What cannot be known of the statements is left out, so that reading it has no answer."""
    known = {name: value for name, value in asdict(sql.read(text, dialect)).items() if value is not None}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in known.items()}


def _sql_with_count(text: str, dialect: str) -> dict[str, Any]:
    known = _sql(text, dialect)
    if query := sql.count_query(text, dialect):
        known["count_query"] = query
    return known


def _earlier(facts: Facts, scope: Scope) -> Sums:
    """Raises Unclear."""
    key = scope.key_of(facts.arguments)
    if key is None:
        raise Unclear(f"it counts calls by {scope.per}, which is missing, or is neither text nor a number")
    return facts.history.sums(scope, key, facts.only_declared)


def _recent(facts: Facts, scope: Scope) -> list[dict[str, Any]]:
    if scope.is_shared:
        raise Unclear(NO_RECENT)
    return [
        {"server": call.server, "tool": call.tool, "args": call.reading(facts.only_declared), "state": call.state}
        for call in facts.history.recent(scope.window)
    ]


def _used(facts: Facts) -> list[tuple[str, str]]:
    if facts.origin == "agent":
        raise Unclear(NO_CHAT)  # An empty list would say that the agent has read nothing.
    return facts.used()


_TEXT, _ANYTHING = cel.Type.STRING, cel.Type.DYN
_NAMES, _LIST, _OBJECT = cel.Type.List(_TEXT), cel.Type.List(_ANYTHING), cel.Type.Map(_TEXT, _ANYTHING)
_VARIABLES: dict[str, tuple[cel.Type, Callable[[Facts, Scope], Any]]] = {
    "args": (_OBJECT, lambda facts, _: facts.arguments),
    "tool": (_TEXT, lambda facts, _: facts.tool),
    "server": (_TEXT, lambda facts, _: facts.server),
    "requester.name": (_TEXT, lambda facts, _: facts.requester),
    "requester.groups": (_NAMES, lambda facts, _: facts.groups()),
    "origin": (_TEXT, lambda facts, _: facts.origin),
    "agent": (_TEXT, lambda facts, _: facts.agent),
    "now": (cel.Type.TIMESTAMP, lambda facts, _: facts.now),
    "chat.servers": (_NAMES, lambda facts, _: sorted({server for server, _tool in _used(facts)})),
    "chat.tools": (_NAMES, lambda facts, _: sorted({*map("/".join, _used(facts)), *facts.hosted_tools()})),
    "recent": (cel.Type.List(_OBJECT), _recent),
    "total": (_OBJECT, lambda facts, scope: _earlier(facts, scope).totals_with(facts.arguments)),
    "count": (cel.Type.INT, lambda facts, scope: _earlier(facts, scope).count + 1),
}
_AT_HAND = ("args", "tool", "server", "requester.name", "origin", "agent", "now")  # cheaper to give than to look for

_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "Number": ("a number", is_number),
    "Text": ("text", lambda value: isinstance(value, str)),
    "Bool": ("true or false", lambda value: isinstance(value, bool)),
}


def _must_be(kind: str, boxed: list[Any]) -> Any:
    """The value comes in a list, because the library cannot pass a function a value of any type."""
    words, fits = _KINDS[kind]
    if not all(map(fits, boxed)):
        raise Unclear(f"it expected {words} and found something else")
    value = boxed[0]
    if isinstance(value, float) and 2**53 <= abs(value) < 2**63:
        return int(Decimal(repr(value)))  # CEL would round a long id to compare it with a float, and find them equal
    return value


def _must_hold(kind: str, boxed: list[Any]) -> Any:
    [collection] = boxed
    if isinstance(collection, list | dict) and collection:
        _must_be(kind, list(collection))
    return collection


def _function(name: str, run: Callable[..., Any], gives: cel.Type, *signatures: list[cel.Type]) -> cel.FunctionDecl:
    def marked(*values: Any) -> Any:
        try:
            return run(*values)
        except Unclear as why:
            raise TypeError(f"{_OURS}{why}") from None

    overloads = [
        cel.Overload(f"{name}{number}", return_type=gives, parameters=parameters, impl=marked)
        for number, parameters in enumerate(signatures)
    ]
    return cel.FunctionDecl(name, overloads)


@cache
def _environment(*without: str, counts_rows: bool = False) -> cel.Env:
    """Writing a count query costs a second parse, so `sql()` has one only for a source that names it."""
    return cel.NewEnv(
        variables={name: kind for name, (kind, _) in _VARIABLES.items() if name not in without},
        extensions=[ext_strings.ExtStrings()],
        functions=[
            _function("sum", _sum, _ANYTHING, [_LIST]),
            _function("sql", _sql_with_count if counts_rows else _sql, _OBJECT, [_TEXT, _TEXT]),
            _function("within", paths.within, cel.Type.BOOL, [_TEXT, _TEXT], [_LIST, _TEXT]),
            *(_function(f"mustBe{kind}", partial(_must_be, kind), _ANYTHING, [_LIST]) for kind in _KINDS),
            *(_function(f"mustHold{kind}", partial(_must_hold, kind), _ANYTHING, [_LIST]) for kind in _KINDS),
        ],
    )


@lru_cache(maxsize=1024)
def parse(source: str) -> cel.Expression:
    """Raises Unclear if this is no condition at all."""
    if len(source) > LONGEST:
        raise Unclear(f"it is longer than {LONGEST:,} characters")
    environment = _environment(counts_rows="count_query" in source)
    try:
        gives = environment.compile(source).return_type()
        expression = environment.compile(reading.guarded(source))
    except Exception as error:
        raise Unclear(_mistake(str(error))) from None
    if gives not in (gives.BOOL, gives.DYN):
        raise Unclear("it does not come out as true or false")
    return expression


def check(source: str) -> None:
    """As `parse`, for a condition that is to be saved. A misspelt dialect or time zone would never have an answer."""
    parse(source)
    _check_names(source)


def _check_names(source: str) -> None:
    for dialect in reading.written_last(source, "sql"):
        if dialect not in sql.DIALECTS:
            raise Unclear(f"“{dialect}” is not a dialect of SQL that Sayso reads: {', '.join(sql.DIALECTS)}")
    for folder in reading.written_last(source, "within"):
        paths.check_folder(folder)
    for zone in reading.written_last(source, r"get[A-Z]\w+"):
        if answer_given("timestamp(0).getHours(tool) >= 0", tool=zone) is None:
            raise Unclear(f"“{zone}” is not a time zone. Write one such as Europe/Berlin or UTC")


@lru_cache(maxsize=4096)
def reads(source: str, variable: str) -> bool:
    """Raises Unclear if this is no condition at all. The compiler is asked, so that no spelling hides the variable."""
    if variable.partition(".")[0] not in source:
        return False
    parse(source)
    try:
        _environment(variable).compile(source)
    except Exception:
        return True
    return False


def holds(source: str, facts: Facts, scope: Scope = Scope()) -> bool:  # noqa: B008 (it is frozen)
    """Raises Unclear. A variable that has no value matters only if the answer depends on it."""
    data, lacking = {}, {}
    for name, (_, read) in _VARIABLES.items():
        if name in _AT_HAND or reads(source, name):
            try:
                data[name] = read(facts, scope)
            except Unclear as why:
                lacking[name] = str(why)
    if "total" in data:
        spoilt = [name for name, value in facts.arguments.items() if is_number(value) and name not in data["total"]]
        for name in spoilt:
            lacking[f"total.{name}"] = f"an earlier call in its total had something other than a number as “{name}”"
    return _evaluate(source, data, lacking)


def totals_read(source: str, facts: Facts, scope: Scope) -> dict[str, Any]:
    """For the card of a call: see `Requirement.totals`. Empty if the condition reads none, or there are none."""
    try:
        if not reads(source, "total") and not reads(source, "count"):
            return {}
        earlier = _earlier(facts, scope)
    except Unclear:
        return {}
    totals = earlier.totals_with(facts.arguments)
    amounts = {name: repr(totals[name]) for name in reading.summed_fields(source) if name in totals}
    return {
        "per": scope.per,
        "window": int(scope.window.total_seconds()),
        "count": earlier.count + 1,
        "amounts": amounts,
    }


def parse_sql_ahead(source: str, tool: str, arguments: dict[str, Any]) -> None:
    """Parse what the condition could hand to `sql()` for this call, whichever way its other variables turn out."""
    answer_given(source, args=arguments, tool=tool)  # With the others unknown, && and || evaluate both of their sides.
    for name in reading.fields_given_to(source, "sql") or []:  # A ? b : c evaluates neither.
        for dialect in reading.written_last(source, "sql"):
            with suppress(Unclear):
                sql.read(arguments.get(name, ""), dialect)


def answer_given(source: str, **known: Any) -> bool | None:
    """Its answer for every call whose variables have these values. None if it depends on more."""
    with suppress(Unclear):
        return _evaluate(source, known, {})
    return None


def never_holds(source: str) -> bool:
    return answer_given(source) is False


@lru_cache(maxsize=1024)
def _parse_value(source: str) -> cel.Expression:
    """Only the call itself is known to it, so that it has the same value each time that it is worked out."""
    if len(source) > LONGEST:
        raise Unclear(f"it is longer than {LONGEST:,} characters")
    unknown = [name for name in _VARIABLES if name not in _AT_HAND]
    environment = _environment(*unknown, counts_rows="count_query" in source)
    try:
        environment.compile(source)
        return environment.compile(reading.guarded(source))
    except Exception as error:
        raise Unclear(_mistake(str(error), _AT_HAND)) from None


def check_value(source: str) -> None:
    """As `check`, for an expression in a preview."""
    _parse_value(source)
    _check_names(source)


def value_of(source: str, facts: Facts) -> Any:
    """Of an expression in a preview, as a JSON value. Raises Unclear."""
    data = {name: _VARIABLES[name][1](facts, Scope()) for name in _AT_HAND}
    value = _run(_parse_value(source), source, data, {}).plain_value()
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise Unclear("its value cannot be written as JSON. Put string() around a time") from None


def is_constant(source: str) -> bool:
    """Whether an expression reads no variable, so that no call can sway it."""
    try:
        _environment(*_VARIABLES).compile(source)
    except Exception:
        return False
    return True


def _evaluate(source: str, data: dict[str, Any], lacking: dict[str, str]) -> bool:
    answer = _run(parse(source), source, data, lacking)
    if answer.type() != cel.Type.BOOL:
        raise Unclear("it did not come out as true or false")
    return bool(answer.value())


def _run(expression: cel.Expression, source: str, data: dict[str, Any], lacking: dict[str, str]) -> cel.Value:
    try:
        answer = expression.eval(data=data)
        kind, value = answer.type(), answer.value()
    except Exception as error:  # the library also fails on its own messages
        raise Unclear(_failure(str(error), source, lacking)) from None
    if kind == kind.ERROR:
        raise Unclear(_failure(str(value), source, lacking))
    return answer


def _mistake(error: str, known: Iterable[str] = _VARIABLES) -> str:
    """The library's complaint about a condition's text, as a clause."""
    if found := re.search(r"undeclared reference to '([^']*)'", error):
        others = ", ".join(list(known)[1:])
        return f"“{found[1]}” is not known. An argument is written as args.name; there are also {others}"
    if found := re.search(r"<input>:\d+:(\d+): (.*)", error):
        return f"at character {found[1]}: {found[2]}"
    return re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error)[:200]


_TYPE_WORDS = {"string": "text", "int64": "a whole number", "double": "a decimal number", "null_type": "null"}
_FAILURES = {
    "overloads found : sql(": "it expected SQL as text and found something else",
    "overloads found : within(": "it expected a path, or a list of paths, and found something else",
    "Invalid timezone": "a time zone is not known",
    "Key not found": "something that it looks up is missing",
    "out of range": "a number is too large",
    "Iteration budget": "it takes more than 10,000 steps",
    "regular expression": "a regular expression is not valid",
    "by zero": "it divides by zero",
}


def _failure(error: str, source: str, lacking: dict[str, str]) -> str:
    """In our own words: the library's quote values of the call, which could be sensitive."""
    if (found := re.match(r'[A-Z_]+: No value with name "([\w.]+)"', error)) and found[1] in lacking:
        return lacking[found[1]]
    if (found := re.match(r'NOT_FOUND: Key not found in map : "(.+)"$', error)) and found[1] in source:
        if f"total.{found[1]}" in lacking:
            return lacking[f"total.{found[1]}"]
        if found[1] == "count_query" and "sql" in source:
            return NO_COUNT
        if found[1] in ("tables", "statements", "all_rows") and re.search(rf"\)\s*\.{found[1]}", source):
            return "Sayso does not understand the SQL"
        return f"it found no usable “{found[1]}”"
    if found := re.match(
        r"UNKNOWN: No matching overloads found : (?!sql\(|within\()[_@]?(.+?)_?\((\w+), (\w+)\)$", error
    ):
        left, right = (_TYPE_WORDS.get(name, name) for name in found.group(2, 3))
        return f"“{found[1]}” does not work on {left} and {right}"
    if found := re.match(rf"INVALID_ARGUMENT: {_OURS}(.+)$", error):
        return found[1]
    return next((words for sign, words in _FAILURES.items() if sign in error), "a value does not fit it")
