"""How the editor writes an argument or a value in CEL, and how it finds them again."""

import json
import re

TEXT = r'"(?:[^"\\]|\\.)*"'
STEP = rf"(?:\.(?P<name>\w+)|\[(?P<quoted>{TEXT})\])"  # from `args` or `total` to one argument

_GUARD = re.compile(rf"(?:has\(args\.\w+\)|{TEXT} in args) && args{STEP} != null && ")
_KEYWORDS = (
    "as break const continue else false for function if import in let loop namespace null package return true var "
    "void while"
)


def literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def path(field: str, variable: str = "args") -> str:
    return f"{variable}.{field}" if _is_name(field) else f"{variable}[{literal(field)}]"


def guard(field: str) -> str:
    """Makes the test after it false, and not unclear, for a call that leaves the argument out or null."""
    is_there = f"has({path(field)})" if _is_name(field) else f"{literal(field)} in args"
    return f"{is_there} && {path(field)} != null && "


def split_guard(source: str) -> tuple[str, str]:
    """What looks like a guard at the start, and the rest."""
    found = _GUARD.match(source)
    end = found.end() if found else 0
    return source[:end], source[end:]


def field_in(found: re.Match[str]) -> str:
    """The argument that `STEP` matched. Raises ValueError."""
    return found["name"] or str(json.loads(found["quoted"]))


def _is_name(field: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", field, re.ASCII)) and field not in _KEYWORDS.split()
