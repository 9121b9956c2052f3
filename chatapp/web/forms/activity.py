from django import forms
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from chatapp.web.presenters.cards import STATE_WORDS

_STATES = [("", gettext_lazy("Any")), *STATE_WORDS.items()]


def _day(label: StrOrPromise) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],  # 01/02/2026 is another day on each side of the Atlantic
        widget=forms.DateInput(attrs={"type": "date"}),
        error_messages={"invalid": gettext_lazy("Write the day as year-month-day, such as 2026-01-31.")},
    )


class FilterForm(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, max_length=200)
    state = forms.ChoiceField(label=gettext_lazy("State"), required=False, choices=_STATES)
    server = forms.CharField(label=gettext_lazy("Server"), required=False, max_length=200)
    tool = forms.CharField(label=gettext_lazy("Tool"), required=False, max_length=200)
    requester = forms.CharField(label=gettext_lazy("Asked by"), required=False, max_length=200)
    decided_by = forms.CharField(label=gettext_lazy("Decided by"), required=False, max_length=200)
    since = _day(gettext_lazy("From"))
    until = _day(gettext_lazy("To"))

    @property
    def narrowing(self) -> list[str]:
        """The filters in use, besides the search."""
        return [name for name in self.changed_data if name != "q"]
