"""A condition that the editor builds without CEL: where the call comes from, a comparison, or both."""

import json
import re
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.policy.comparisons import Comparison

# Each choice of the editor, with its test and its words in a sentence.
_ORIGINS = {
    "chat": ('origin == "chat"', gettext_lazy("it comes from a chat")),
    "hand": ('origin == "hand"', gettext_lazy("it is made by hand")),
    "no_agent": ('origin != "agent"', gettext_lazy("it does not come from an agent")),
    "agent": ('origin == "agent"', gettext_lazy("it comes from an agent")),
}
_CHOICES = {test: choice for choice, (test, _words) in _ORIGINS.items()}
_START = re.compile(rf'(?:(?P<origin>{"|".join(_CHOICES)})|agent == (?P<agent>"(?:[^"\\]|\\.)+"))(?: && |\Z)')


@dataclass(frozen=True)
class BuiltCondition:
    origin: str = ""
    agent: str = ""  # narrows the origin "agent" to the agents of this name
    comparison: Comparison | None = None

    @classmethod
    def read(cls, source: str) -> "BuiltCondition | None":
        """None if the condition is anything more."""
        source = source.strip()
        start = _START.match(source)
        rest = source[start.end() :] if start else source
        comparison = Comparison.read(rest)
        if rest and not comparison:
            return None
        if not start:
            return cls(comparison=comparison)
        if start["origin"]:
            return cls(_CHOICES[start["origin"]], comparison=comparison)
        try:
            return cls("agent", json.loads(start["agent"]), comparison)
        except ValueError:
            return None

    @property
    def source(self) -> str:
        tests = []
        if self.agent:
            tests.append(f"agent == {json.dumps(self.agent, ensure_ascii=False)}")
        elif self.origin:
            tests.append(_ORIGINS[self.origin][0])
        if self.comparison:
            tests.append(self.comparison.source)
        return " && ".join(tests)

    def __str__(self) -> str:
        clauses = []
        if self.agent:
            clauses.append(_("it comes from an agent called “%(name)s”") % {"name": self.agent})
        elif self.origin:
            clauses.append(str(_ORIGINS[self.origin][1]))
        if self.comparison:
            clauses.append(str(self.comparison))
        return _(" and ").join(clauses)
