"""The common condition, one argument against one value, which the editor offers without CEL."""

import json
import re
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.policy.editor import spelling
from chatapp.policy.editor.spelling import STEP, TEXT, literal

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

_SHAPE = re.compile(
    rf"(?P<source>args|total){STEP}"
    rf"(?:\s*(?P<sign>[<>=!]=|[<>])(?P<value>.+)|\.(?P<method>{'|'.join(TEXT_TESTS)})\((?P<text>.+)\))"
)
# CEL's lowerAscii() leaves É as it is, so letter case is ignored with a regular expression.
_ANY_CASE = re.compile(rf"!?args{STEP}\.matches\((?P<pattern>{TEXT})\)")
_PATTERNS = {"==": "^{}$", "!=": "^{}$", "contains": "{}", "startsWith": "^{}", "endsWith": "{}$"}
_SPECIAL = r"[\\.+*?()|\[\]{}^$]"


@dataclass(frozen=True)
class Comparison:
    field: str
    test: str
    value: str | float | bool
    summed: bool = False  # over the calls in its rule's scope
    if_given: bool = False  # it is false, and not unclear, for a call that leaves the argument out or null
    any_case: bool = False  # only for text

    @classmethod
    def read(cls, source: str) -> "Comparison | None":
        """None if the condition is anything more."""
        guard, rest = spelling.split_guard(source.strip())
        try:
            comparison = cls._read_plain(rest) or cls._read_any_case(rest)
        except (ValueError, RecursionError):
            return None
        if not comparison or not guard:
            return comparison
        if guard != spelling.guard(comparison.field):
            return None
        return replace(comparison, if_given=True)

    @classmethod
    def _read_plain(cls, source: str) -> "Comparison | None":
        if not (found := _SHAPE.fullmatch(source)):
            return None
        name, value = spelling.field_in(found), json.loads(found["value"] or found["text"])
        if not isinstance(value, str | int | float):
            return None
        return cls(name, found["sign"] or found["method"], value, found["source"] == "total")

    @classmethod
    def _read_any_case(cls, source: str) -> "Comparison | None":
        """Only a pattern that `source` would write, which stands for one text."""
        if not (found := _ANY_CASE.fullmatch(source)):
            return None
        name, pattern = spelling.field_in(found), json.loads(found["pattern"])
        text = re.sub(r"(?s)\\(.)|[$^]", r"\1", pattern.removeprefix("(?i)"))
        candidates = (cls(name, test, text, any_case=True) for test in _PATTERNS)
        return next((each for each in candidates if each.source == source), None)

    @property
    def source(self) -> str:
        guard = spelling.guard(self.field) if self.if_given else ""
        path, value = spelling.path(self.field, "total" if self.summed else "args"), literal(self.value)
        if self.any_case:
            pattern = "(?i)" + _PATTERNS[self.test].format(re.sub(_SPECIAL, r"\\\g<0>", str(self.value)))
            negation = "!" if self.test == "!=" else ""
            return f"{guard}{negation}{path}.matches({literal(pattern)})"
        if self.test in TEXT_TESTS:
            return f"{guard}{path}.{self.test}({value})"
        return f"{guard}{path} {self.test} {value}"

    def words(self, calls: str) -> str:
        if self.summed and self.if_given:
            subject = _("%(field)s is given and, added up over %(calls)s,")
        elif self.summed:
            subject = _("%(field)s, added up over %(calls)s,")
        elif self.if_given:
            subject = _("%(field)s is given and")
        else:
            subject = "%(field)s"
        return f"{subject % {'field': self.field, 'calls': calls}} {TESTS[self.test]} {self._value_in_words}"

    @property
    def _value_in_words(self) -> str:
        if not isinstance(self.value, str):
            return literal(self.value)
        if self.value.lower() == self.value.upper():
            return f"“{self.value}”"
        if self.any_case:
            return _("“%(text)s” (in any letter case)") % {"text": self.value}
        return _("“%(text)s” (letter case counts)") % {"text": self.value}
