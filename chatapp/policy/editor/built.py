"""A condition that the editor builds without CEL: where the call comes from, when it comes, and one check of it."""

import json
import re
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.policy.editor.checks import CountCheck, FolderCheck, SqlCheck
from chatapp.policy.editor.comparisons import Comparison
from chatapp.policy.editor.hours import Hours
from chatapp.policy.editor.spelling import TEXT, literal

Check = Comparison | SqlCheck | FolderCheck | CountCheck

# Each choice of the editor, with its test and its words in a sentence.
_ORIGINS = {
    "chat": ('origin == "chat"', gettext_lazy("it comes from a chat")),
    "hand": ('origin == "hand"', gettext_lazy("it is made by hand")),
    "no_agent": ('origin != "agent"', gettext_lazy("it does not come from an agent")),
    "agent": ('origin == "agent"', gettext_lazy("it comes from an agent")),
}
_CHOICES = {test: choice for choice, (test, _words) in _ORIGINS.items()}
_START = re.compile(rf'(?:(?P<origin>{"|".join(_CHOICES)})|agent == (?!"")(?P<agent>{TEXT}))(?: && |\Z)')


@dataclass(frozen=True)
class BuiltCondition:
    origin: str = ""
    agent: str = ""  # narrows the origin "agent" to the agents of this name
    check: Check | None = None
    hours: Hours | None = None

    @classmethod
    def read(cls, source: str) -> "BuiltCondition | None":
        """None if the condition is anything more."""
        try:
            return cls._read(source.strip())
        except ValueError:
            return None

    @classmethod
    def _read(cls, rest: str) -> "BuiltCondition | None":
        origin = agent = ""
        if start := _START.match(rest):
            origin, agent = _CHOICES.get(start["origin"], "agent"), json.loads(start["agent"] or '""')
            rest = rest[start.end() :]
        if hours := Hours.read_start(rest):
            if rest != hours.source and not rest.startswith(f"{hours.source} && "):
                return None
            rest = rest.removeprefix(hours.source).removeprefix(" && ")
        check = Comparison.read(rest) or SqlCheck.read(rest) or FolderCheck.read(rest) or CountCheck.read(rest)
        if rest and not check:
            return None
        return cls(origin, agent, check, hours)

    @property
    def source(self) -> str:
        tests = []
        if self.agent:
            tests.append(f"agent == {literal(self.agent)}")
        elif self.origin:
            tests.append(_ORIGINS[self.origin][0])
        if self.hours:
            tests.append(self.hours.source)
        if self.check:
            tests.append(self.check.source)
        return " && ".join(tests)

    def words(self, calls: str) -> str:
        """As a clause. `calls` names those that a count or a total covers."""
        clauses = []
        if self.agent:
            clauses.append(_("it comes from an agent called “%(name)s”") % {"name": self.agent})
        elif self.origin:
            clauses.append(str(_ORIGINS[self.origin][1]))
        if self.hours:
            clauses.append(str(self.hours))
        if self.check:
            clauses.append(self.check.words(calls))
        return _(" and ").join(clauses)
