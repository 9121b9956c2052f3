"""The path of a call through the stages of its rules, and where it stands."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from django.utils.translation import gettext as _

from chatapp.calls.models import Call, Requirement


@dataclass(frozen=True)
class Step:
    need: Requirement

    @property
    def is_current(self) -> bool:
        return self.need.call.state == Call.State.PENDING and self.need.is_reached and not self.need.is_met

    @property
    def will_escalate(self) -> bool:
        due_at, expires_at = self.need.escalates_at, self.need.call.expires_at
        return bool(due_at and expires_at and due_at < expires_at)

    @property
    def who(self) -> str:
        need = self.need
        if need.asks_manager:
            return _("Manager: %(name)s") % {"name": need.manager_name} if need.manager_name else _("Manager")
        if need.approvals == 1:
            return need.group_name
        return _("%(needed)s from %(group)s") % {"needed": need.approvals, "group": need.group_name}


@dataclass(frozen=True)
class Path:
    rule_name: str
    steps: list[Step]


def paths_of(call: Call) -> list[Path]:
    staged = [need for need in call.stored_requirements if need.stage]
    return [Path(name, list(map(Step, needs))) for name, needs in groupby(staged, attrgetter("rule_name"))]
