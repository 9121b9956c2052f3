"""A rule's `when`, in CEL. Only this module knows the library."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from chatapp.lib.text import clip
from chatapp.policy.facts import Earlier, Facts

LONGEST = 2_000


class Unclear(Exception):
    """The condition has no answer. The message is a clause that says why."""


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _sum(numbers: list[Any]) -> float:
    if not all(map(_is_number, numbers)):
        raise TypeError("it adds up something that is not a number")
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


_Type = cel.Type
_OBJECT, _NAMES = _Type.Map(_Type.STRING, _Type.DYN), _Type.List(_Type.STRING)
_VARIABLES: dict[str, tuple[cel.Type, Callable[[Facts], Any]]] = {
    "args": (_OBJECT, lambda facts: facts.arguments),
    "tool": (_Type.STRING, lambda facts: facts.tool),
    "server": (_Type.STRING, lambda facts: facts.server),
    "requester.name": (_Type.STRING, lambda facts: facts.requester),
    "requester.groups": (_NAMES, lambda facts: facts.groups()),
    "chat.servers": (_NAMES, lambda facts: sorted({server for server, _ in facts.used()})),
    "chat.tools": (_NAMES, lambda facts: sorted({"/".join(pair) for pair in facts.used()})),
    "recent": (_Type.List(_OBJECT), _recent),
    "total": (_OBJECT, _totals),
    "count": (_Type.INT, lambda facts: len(_same_tool(facts)) + 1),
}

_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "mustBeNumber": ("a number", _is_number),
    "mustBeText": ("text", lambda value: isinstance(value, str)),
    "mustBeBool": ("true or false", lambda value: isinstance(value, bool)),
}


def _expect(words: str, fits: Callable[[Any], bool], boxed: list[Any]) -> Any:
    """The value comes in a list, because the library cannot pass a function a value of any type."""
    [value] = boxed
    if not fits(value):
        raise TypeError(f"it expected {words} and found something else")
    return value


def _function(name: str, run: Callable[[list[Any]], Any]) -> cel.FunctionDecl:
    overload = cel.Overload(name, return_type=_Type.DYN, parameters=[_Type.List(_Type.DYN)], impl=run)
    return cel.FunctionDecl(name, [overload])


_ENVIRONMENT = cel.NewEnv(
    variables={name: kind for name, (kind, _) in _VARIABLES.items()},
    extensions=[ext_strings.ExtStrings()],
    functions=[
        _function("sum", _sum),
        *(_function(name, partial(_expect, *kind)) for name, kind in _KINDS.items()),
    ],
)

_TEXT = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_LITERAL = rf"(?:{_TEXT}|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false)"
_PATH = rf"(?<![\w.])(?:\w+\.)?args(?:\.\w+|\[(?:{_TEXT}|\d+)\])++(?!\s*[(.\[])"
_EQUALITY = re.compile(
    rf"(?P<left>{_PATH})(?=\s*(?:[=!]=|in\s*\[)\s*(?P<after>{_LITERAL})(?![\w.\[]))"
    rf"|(?P<lead>(?<![\w.])(?P<before>{_LITERAL})\s*[=!]=\s*)(?P<right>{_PATH})"
    rf"|{_TEXT}"
)
_FIELD = re.compile(rf"(?<![\w.])(?:args|total)(?:\.(\w++)(?!\s*\()|\[({_TEXT})\])|{_TEXT}")


def _guard_equality(match: re.Match[str]) -> str:
    """In CEL, "640" == 640 is simply false, which would let the call past a rule that was written for it."""
    literal = match["after"] or match["before"]
    if not literal:
        return match[0]
    guard = "mustBeText" if literal[0] in "\"'" else "mustBeBool" if literal in ("true", "false") else "mustBeNumber"
    return f"{match['lead'] or ''}{guard}([{match['left'] or match['right']}])"


@lru_cache(maxsize=1024)
def _compile(source: str) -> cel.Expression:
    if len(source) > LONGEST:
        raise Unclear(f"it is longer than {LONGEST:,} characters")
    try:
        if _ENVIRONMENT.compile(source).return_type() not in (_Type.BOOL, _Type.DYN):
            raise Unclear("it does not come out as true or false")
        return _ENVIRONMENT.compile(_EQUALITY.sub(_guard_equality, source))
    except RuntimeError as error:
        raise Unclear(_in_words(str(error))) from None


def check(source: str) -> None:
    """Raises Unclear if this is no condition at all."""
    _compile(source)


def holds(source: str, facts: Facts) -> bool:
    """Raises Unclear."""
    expression = _compile(source)
    words = set(re.findall(r"\w+", source))
    try:
        data = {name: read(facts) for name, (_, read) in _VARIABLES.items() if name.partition(".")[0] in words}
        answer = expression.eval(data=data)
    except RuntimeError as error:
        raise Unclear(_in_words(str(error))) from None
    if answer.type() == _Type.BOOL:
        return bool(answer.value())
    raise Unclear(_in_words(answer.value()) if answer.type() == _Type.ERROR else "it did not come out as true or false")


def never_holds(source: str) -> bool:
    """Whether it is false whatever the call."""
    try:
        answer = _compile(source).eval(data={})
    except RuntimeError:
        return False
    return bool(answer.type() == _Type.BOOL and not answer.value())


def fields(source: str) -> list[str]:
    """The arguments that the condition names."""
    found = [match[1] or _unquote(match[2]) for match in _FIELD.finditer(source) if match[1] or match[2]]
    return list(dict.fromkeys(found))


def _unquote(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]


_TYPE_WORDS = {"string": "text", "int64": "a whole number", "double": "a decimal number", "null_type": "null"}


def _in_words(error: str) -> str:
    """The library's message as a clause. No value of the call is quoted, since it could be sensitive."""
    if found := re.search(r'Key not found in map : "?([^"]*)', error):
        return f"it found no usable “{found[1][:80]}”"
    if found := re.search(r"No matching overloads found : _?(.+?)_?\((\w+), (\w+)\)", error):
        left, right = (_TYPE_WORDS.get(name, name) for name in found.group(2, 3))
        return f"“{found[1]}” does not work on {left} and {right}"
    if found := re.search(r"undeclared reference to '([^']*)'", error):
        others = ", ".join(list(_VARIABLES)[1:])
        return f"“{found[1]}” is not known. An argument is written as args.name; there are also {others}"
    if found := re.search(r"<input>:\d+:(\d+): (.*)", error):
        return f"at character {found[1]}: {found[2]}"
    if "out of range" in error:
        return "a number is too large"
    if "Iteration budget" in error:
        return "it takes more than 10,000 steps"
    return clip(re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error), 200)
