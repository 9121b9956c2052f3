"""The common condition, one argument against one value, which the editor offers without CEL."""

import json
import re
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

NUMBER_TESTS = {
    ">": gettext_lazy("is more than"),
    ">=": gettext_lazy("is at least"),
    "<": gettext_lazy("is less than"),
    "<=": gettext_lazy("is at most"),
}
EQUALITY_TESTS = {"==": gettext_lazy("is"), "!=": gettext_lazy("is not")}
TEXT_TESTS = {
    "contains": gettext_lazy("contains"),
    "startsWith": gettext_lazy("starts with"),
    "endsWith": gettext_lazy("ends with"),
}
TESTS = NUMBER_TESTS | EQUALITY_TESTS | TEXT_TESTS

_KEYWORDS = (
    "as break const continue else false for function if import in let loop namespace null package return true var "
    "void while"
)
_SHAPE = re.compile(
    r'(?P<source>args|total)(?:\.(?P<name>\w+)|\[(?P<quoted>"(?:[^"\\]|\\.)*")\])'
    rf"(?:\s*(?P<sign>[<>=!]=|[<>])(?P<value>.+)|\.(?P<method>{'|'.join(TEXT_TESTS)})\((?P<text>.+)\))"
)


@dataclass(frozen=True)
class Comparison:
    field: str
    test: str
    value: str | float | bool
    summed: bool = False  # over the requester's calls of the last 24 hours

    @classmethod
    def read(cls, source: str) -> "Comparison | None":
        """None if the condition is anything more."""
        if not (found := _SHAPE.fullmatch(source.strip())):
            return None
        try:
            name, value = found["name"] or json.loads(found["quoted"]), json.loads(found["value"] or found["text"])
        except (ValueError, RecursionError):
            return None
        if not isinstance(value, str | int | float):
            return None
        return cls(name, found["sign"] or found["method"], value, found["source"] == "total")

    @property
    def source(self) -> str:
        is_name = re.fullmatch(r"[A-Za-z_]\w*", self.field, re.ASCII) and self.field not in _KEYWORDS.split()
        path = ("total" if self.summed else "args") + (f".{self.field}" if is_name else f"[{_literal(self.field)}]")
        value = _literal(self.value)
        return f"{path}.{self.test}({value})" if self.test in TEXT_TESTS else f"{path} {self.test} {value}"

    def __str__(self) -> str:
        field = _("%(field)s, added up over the requester's last 24 hours,") % {"field": self.field}
        value = f"“{self.value}”" if isinstance(self.value, str) else _literal(self.value)
        return f"{field if self.summed else self.field} {TESTS[self.test]} {value}"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
