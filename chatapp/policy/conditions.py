"""A rule's `when`, in CEL, and the facts of a call that it can read. Only this module knows the library."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from chatapp.policy import reading

LONGEST = 2_000
RECENT_STATES = ("approved", "running", "needs_input", "unknown", "succeeded", "failed")
ORIGINS = ("chat", "hand", "agent")
NO_CHAT = "an agent has no chat here, and Sayso cannot know what it has read"


@dataclass(frozen=True)
class Earlier:
    """One of the requester's calls that went through in the last 24 hours."""

    endpoint: str
    server: str
    tool: str
    arguments: dict[str, Any]
    state: str


@dataclass(frozen=True)
class Facts:
    server_id: int | None
    endpoints: frozenset[str]
    tool: str
    server: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    requester: str = ""
    # These cost a query, so they are fetched only for a condition that names them.
    groups: Callable[[], list[str]] = list
    used: Callable[[], list[tuple[str, str]]] = list  # the server and tool of each call that this chat has sent
    hosted_tools: Callable[[], list[str]] = list  # those that the provider has run in this chat
    recent: Callable[[], list[Earlier]] = list
    origin: str = "chat"
    agent: str = ""  # its name, which its owner chose


class Unclear(Exception):
    """The condition has no answer. The message is a clause that says why."""


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _sum(numbers: list[Any]) -> float:
    if not all(map(_is_number, numbers)):
        raise TypeError("it expected numbers to add up and found something else")
    return float(sum(Decimal(str(number)) for number in numbers))  # 0.1 + 0.2 must not pass a limit of 0.3


def _same_tool(facts: Facts) -> list[Earlier]:
    return [call for call in facts.recent() if call.tool == facts.tool and call.endpoint in facts.endpoints]


def _totals(facts: Facts) -> dict[str, float]:
    """Signs are dropped, or a negative amount would make room for a large one."""
    calls = [facts.arguments, *(call.arguments for call in _same_tool(facts))]
    columns = {name: [call[name] for call in calls if call.get(name) is not None] for name in facts.arguments}
    return {
        name: _sum([abs(value) for value in column])
        for name, column in columns.items()
        if _is_number(facts.arguments[name]) and all(map(_is_number, column))
    }


def _recent(facts: Facts) -> list[dict[str, Any]]:
    return [
        {"server": call.server, "tool": call.tool, "args": call.arguments, "state": call.state}
        for call in facts.recent()
    ]


_TEXT, _ANYTHING = cel.Type.STRING, cel.Type.DYN
_NAMES, _OBJECT = cel.Type.List(_TEXT), cel.Type.Map(_TEXT, _ANYTHING)
_VARIABLES: dict[str, tuple[cel.Type, Callable[[Facts], Any]]] = {
    "args": (_OBJECT, lambda facts: facts.arguments),
    "tool": (_TEXT, lambda facts: facts.tool),
    "server": (_TEXT, lambda facts: facts.server),
    "requester.name": (_TEXT, lambda facts: facts.requester),
    "requester.groups": (_NAMES, lambda facts: facts.groups()),
    "origin": (_TEXT, lambda facts: facts.origin),
    "agent": (_TEXT, lambda facts: facts.agent),
    "chat.servers": (_NAMES, lambda facts: sorted({server for server, _ in facts.used()})),
    "chat.tools": (_NAMES, lambda facts: sorted({*map("/".join, facts.used()), *facts.hosted_tools()})),
    "recent": (cel.Type.List(_OBJECT), _recent),
    "total": (_OBJECT, _totals),
    "count": (cel.Type.INT, lambda facts: len(_same_tool(facts)) + 1),
}

_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "Number": ("a number", _is_number),
    "Text": ("text", lambda value: isinstance(value, str)),
    "Bool": ("true or false", lambda value: isinstance(value, bool)),
}


def _must_be(kind: str, boxed: list[Any]) -> Any:
    """The value comes in a list, because the library cannot pass a function a value of any type."""
    words, fits = _KINDS[kind]
    if not all(map(fits, boxed)):
        raise TypeError(f"it expected {words} and found something else")
    value = boxed[0]
    if isinstance(value, float) and 2**53 <= abs(value) < 2**63:
        return int(Decimal(repr(value)))  # CEL would round a long id to compare it with a float, and find them equal
    return value


def _must_hold(kind: str, boxed: list[Any]) -> Any:
    [collection] = boxed
    if isinstance(collection, list | dict) and collection:
        _must_be(kind, list(collection))
    return collection


@cache
def _environment(without: str = "") -> cel.Env:
    def function(name: str, run: Callable[[list[Any]], Any]) -> cel.FunctionDecl:
        overload = cel.Overload(name, return_type=_ANYTHING, parameters=[cel.Type.List(_ANYTHING)], impl=run)
        return cel.FunctionDecl(name, [overload])

    return cel.NewEnv(
        variables={name: kind for name, (kind, _) in _VARIABLES.items() if name != without},
        extensions=[ext_strings.ExtStrings()],
        functions=[
            function("sum", _sum),
            *(function(f"mustBe{kind}", partial(_must_be, kind)) for kind in _KINDS),
            *(function(f"mustHold{kind}", partial(_must_hold, kind)) for kind in _KINDS),
        ],
    )


@lru_cache(maxsize=1024)
def parse(source: str) -> cel.Expression:
    """Raises Unclear if this is no condition at all."""
    if len(source) > LONGEST:
        raise Unclear(f"it is longer than {LONGEST:,} characters")
    environment = _environment()
    try:
        gives = environment.compile(source).return_type()
        expression = environment.compile(reading.guarded(source))
    except Exception as error:
        raise Unclear(_mistake(str(error))) from None
    if gives not in (gives.BOOL, gives.DYN):
        raise Unclear("it does not come out as true or false")
    return expression


@lru_cache(maxsize=1024)
def reads(source: str, variable: str) -> bool:
    """Raises Unclear if this is no condition at all. The compiler is asked, so that no spelling hides the variable."""
    if variable.partition(".")[0] not in source:
        return False
    parse(source)
    try:
        _environment(without=variable).compile(source)
    except Exception:
        return True
    return False


def holds(source: str, facts: Facts) -> bool:
    """Raises Unclear."""
    words = set(re.findall(r"\w+", source))
    if facts.origin == "agent":
        words.discard("chat")  # An empty list would say that the agent has read nothing.
    named = {name: read for name, (_, read) in _VARIABLES.items() if name.partition(".")[0] in words}
    return _evaluate(source, {name: read(facts) for name, read in named.items()})


def answer_given(source: str, **known: str) -> bool | None:
    """Its answer for every call whose variables have these values. None if it depends on more."""
    try:
        return _evaluate(source, known)
    except Unclear:
        return None


def never_holds(source: str) -> bool:
    return answer_given(source) is False


def _evaluate(source: str, data: dict[str, Any]) -> bool:
    expression = parse(source)
    try:
        answer = expression.eval(data=data)
        kind, value = answer.type(), answer.value()
    except Exception as error:  # the library also fails on its own messages
        raise Unclear(_failure(str(error), source)) from None
    if kind == kind.BOOL:
        return bool(value)
    raise Unclear(_failure(str(value), source) if kind == kind.ERROR else "it did not come out as true or false")


def _mistake(error: str) -> str:
    """The library's complaint about a condition's text, as a clause."""
    if found := re.search(r"undeclared reference to '([^']*)'", error):
        others = ", ".join(list(_VARIABLES)[1:])
        return f"“{found[1]}” is not known. An argument is written as args.name; there are also {others}"
    if found := re.search(r"<input>:\d+:(\d+): (.*)", error):
        return f"at character {found[1]}: {found[2]}"
    return re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error)[:200]


_TYPE_WORDS = {"string": "text", "int64": "a whole number", "double": "a decimal number", "null_type": "null"}
_FAILURES = {
    'No value with name "chat.': NO_CHAT,
    "Key not found": "something that it looks up is missing",
    "out of range": "a number is too large",
    "Iteration budget": "it takes more than 10,000 steps",
    "regular expression": "a regular expression is not valid",
    "by zero": "it divides by zero",
}


def _failure(error: str, source: str) -> str:
    """In our own words: the library's quote values of the call, which could be sensitive."""
    if (found := re.match(r'NOT_FOUND: Key not found in map : "(.+)"$', error)) and found[1] in source:
        return f"it found no usable “{found[1]}”"
    if found := re.match(r"UNKNOWN: No matching overloads found : [_@]?(.+?)_?\((\w+), (\w+)\)$", error):
        left, right = (_TYPE_WORDS.get(name, name) for name in found.group(2, 3))
        return f"“{found[1]}” does not work on {left} and {right}"
    if found := re.match(r"INVALID_ARGUMENT: (it expected [\w ]+ and found something else)$", error):
        return found[1]
    return next((words for sign, words in _FAILURES.items() if sign in error), "a value does not fit it")
