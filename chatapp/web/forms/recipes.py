from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib.errors import Refused
from chatapp.policy.editor.checks import DIALECT_NAMES
from chatapp.policy.models import Stage
from chatapp.policy.recipes.base import Recipe
from chatapp.policy.recipes.plans import first_choices, stored_first_stage

MANAGER = "manager"


class RecipeForm(forms.Form):
    """Of the three settings, it keeps the one that its recipe has."""

    dialect = forms.ChoiceField(
        label=gettext_lazy("Dialect"),
        choices=[("", gettext_lazy("Choose…")), *DIALECT_NAMES.items()],
        help_text=gettext_lazy(
            "Databases read quotes and comments differently, so the wrong dialect can take a write for a read. "
            "Do not use this recipe for any other database."
        ),
    )
    folder = forms.CharField(
        label=gettext_lazy("Folder"),
        widget=forms.TextInput(attrs={"spellcheck": "false", "autocapitalize": "none"}),
        help_text=gettext_lazy("Its full path as the server sees it, such as /srv/public."),
    )
    repository = forms.CharField(
        label=gettext_lazy("Repository"),
        widget=forms.TextInput(attrs={"spellcheck": "false", "autocapitalize": "none"}),
        help_text=gettext_lazy("The full path of its top folder as the server sees it, such as /srv/handbook."),
    )
    reviewers = forms.ModelChoiceField(
        Group.objects.order_by("name"),
        label=gettext_lazy("Reviewers"),
        required=False,
        empty_label=gettext_lazy("The requester"),
        help_text=gettext_lazy("Who decides the calls that need approval."),
    )
    first = forms.ChoiceField(
        label=gettext_lazy("Before them, ask"),
        required=False,
        help_text=gettext_lazy("For two stages. The reviewers see a call only after this approval."),
    )
    escalate_to = forms.ModelChoiceField(
        Group.objects.order_by("name"),
        label=gettext_lazy("Escalate that stage to"),
        required=False,
        empty_label=gettext_lazy("Nobody"),
        help_text=gettext_lazy("They are asked if nobody else can decide it, as when a requester has no manager."),
    )

    def __init__(self, recipe: Recipe, data: Any) -> None:
        setting, reviewers = first_choices(recipe)
        initial = {recipe.setting: setting, "reviewers": reviewers}
        if stage := stored_first_stage(recipe):
            initial["first"] = str(stage.reviewers_id or MANAGER)
        super().__init__(data, initial=initial)
        self.recipe = recipe
        self.groups = {str(group.pk): group for group in Group.objects.order_by("name")}
        self.fields = {name: self.fields[name] for name in (recipe.setting, "reviewers", "first", "escalate_to")}
        if stage and stage.escalate_to:
            cast("forms.ModelChoiceField[Group]", self.fields["escalate_to"]).empty_label = _("Leave it as it is")
        choices = [("", _("Nobody")), (MANAGER, _("The requester's manager"))]
        choices += [(key, group.name) for key, group in self.groups.items()]
        cast(forms.ChoiceField, self.fields["first"]).choices = choices

    @property
    def before(self) -> list[Stage] | None:
        """None leaves alone the stages that an admin has given to single rules."""
        first = self.cleaned_data["first"]
        if first:
            escalate_to = self.cleaned_data["escalate_to"]
            return [Stage(manager=first == MANAGER, reviewers=self.groups.get(first), escalate_to=escalate_to)]
        return [] if "first" in self.initial else None

    def clean(self) -> None:
        if self.cleaned_data.get("first") and not self.cleaned_data.get("reviewers"):
            self.add_error("reviewers", _("Choose a group for the second stage."))
        if self.cleaned_data.get("escalate_to") and not self.cleaned_data.get("first"):
            self.add_error("first", _("Choose whom to ask first, or escalate to nobody."))
        name = self.recipe.setting
        if name in self.cleaned_data:
            try:
                self.recipe.clean(self.cleaned_data[name])
            except Refused as refusal:
                self.add_error(name, str(refusal))
