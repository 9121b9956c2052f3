from django import forms

from chatapp.approvals.activity import Filters
from chatapp.conversations.models import Call

_WORDS = {"pending": "Waiting", "succeeded": "Ran", "unknown": "Outcome unknown", "cancelled": "Withdrawn"}
_STATES = [("", "Any"), *((state, _WORDS.get(state, label)) for state, label in Call.State.choices)]


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],  # 01/02/2026 is another day on each side of the Atlantic
        widget=forms.DateInput(attrs={"type": "date"}),
        error_messages={"invalid": "Write the day as year-month-day, such as 2026-01-31."},
    )


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200)
    state = forms.ChoiceField(required=False, choices=_STATES)
    server = forms.CharField(required=False, max_length=200)
    tool = forms.CharField(required=False, max_length=200)
    requester = forms.CharField(label="Asked by", required=False, max_length=200)
    decided_by = forms.CharField(required=False, max_length=200)
    since = _day("From")
    until = _day("To")

    def filters(self) -> Filters:
        return Filters(**self.cleaned_data)

    @property
    def narrowing(self) -> list[str]:
        """The filters in use, besides the search."""
        return [name for name in self.changed_data if name != "q"]
