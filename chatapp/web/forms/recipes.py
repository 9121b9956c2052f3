from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy

from chatapp.lib.errors import Refused
from chatapp.policy.editor.checks import DIALECT_NAMES
from chatapp.policy.recipes.base import Recipe
from chatapp.policy.recipes.plans import first_choices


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
        empty_label=gettext_lazy("The person who asked"),
        help_text=gettext_lazy("Who decides on the calls that ask."),
    )

    def __init__(self, recipe: Recipe, data: Any) -> None:
        setting, reviewers = first_choices(recipe)
        super().__init__(data, initial={recipe.setting: setting, "reviewers": reviewers})
        self.recipe = recipe
        self.fields = {name: self.fields[name] for name in (recipe.setting, "reviewers")}

    def clean(self) -> None:
        name = self.recipe.setting
        if name in self.cleaned_data:
            try:
                self.recipe.clean(self.cleaned_data[name])
            except Refused as refusal:
                self.add_error(name, str(refusal))
