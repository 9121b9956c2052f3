"""The rule editor's list of stages. Each row repeats the same names, so their order on the page is their order."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from itertools import islice, zip_longest
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from chatapp.lib import durations
from chatapp.policy.models import MOST_APPROVALS, MOST_STAGES, Stage, about_stage

MANAGER = "manager"


@dataclass(frozen=True)
class StageRow:
    """As it was typed."""

    asks: str = ""  # MANAGER, or the id of a group
    approvals: str = "1"
    escalate_to: str = ""
    escalate_after: str = ""

    @classmethod
    def of(cls, stage: Stage) -> "StageRow":
        return cls(
            MANAGER if stage.manager else str(stage.reviewers_id),
            str(stage.approvals),
            str(stage.escalate_to_id or ""),
            durations.spell(stage.escalate_after) if stage.escalate_after else "",
        )

    def add_to(self, data: QueryDict) -> None:
        for name, text in asdict(self).items():
            data.appendlist(f"stage_{name}", text)


class StagesWidget(forms.Widget):
    use_fieldset = True
    groups: dict[str, Group] = {}  # by id

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[StageRow]:
        columns = [data.getlist(f"stage_{column.name}") for column in fields(StageRow)]
        rows = islice(zip_longest(*columns, fillvalue=""), MOST_STAGES + 1)  # One too many is enough to refuse.
        return [StageRow(*(text.strip() for text in row)) for row in rows]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        context = {
            "rows": value,
            "new_row": StageRow(),
            "groups": self.groups.items(),
            "most_stages": MOST_STAGES,
            "most_approvals": MOST_APPROVALS,
        }
        return SafeString(render_to_string("rules/stages.html", context))


class StagesField(forms.Field):
    """It only reads the rows. Whether they make sense is for the rule to say."""

    widget = StagesWidget

    def offer(self, groups: Iterable[Group]) -> None:
        self.widget.groups = {str(group.pk): group for group in groups}

    def clean(self, value: list[StageRow]) -> list[Stage]:
        stages, mistakes = [], []
        for number, row in enumerate(value, 1):
            try:
                stages.append(self._read(row))
            except ValueError as error:
                mistakes.append(about_stage(number, error))
        if mistakes:
            raise ValidationError(mistakes)
        return stages

    def _read(self, row: StageRow) -> Stage:
        stage = Stage(manager=row.asks == MANAGER, escalate_to=self._group(row.escalate_to))
        if not stage.manager:  # The page hides a manager's approvals, and keeps them in case the choice is undone.
            stage.reviewers, stage.approvals = self._group(row.asks), _read_approvals(row.approvals)
        if row.escalate_after:
            stage.escalate_after = durations.parse(row.escalate_after)
        return stage

    def _group(self, pk: str) -> Group | None:
        groups: dict[str, Group] = self.widget.groups
        if pk and pk not in groups:
            raise ValueError(_("A group that it names no longer exists. Choose another."))
        return groups.get(pk)


def _read_approvals(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError(_("Give from 1 to %(most)s approvals.") % {"most": MOST_APPROVALS}) from None
