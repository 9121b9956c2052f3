"""The form for an `Options`. Show it whole with chats/options.html, and read `form.options` once it is valid."""

import re
from functools import cached_property, lru_cache
from typing import Any, get_args

import pydantic
from django import forms
from django.utils.safestring import SafeString
from django.utils.translation import get_language, gettext_lazy
from django_stubs_ext import StrOrPromise

from chatapp.chats.options import ContextSize, Effort, Options, problems
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.web.forms.fields import read_number

_UNSET = ("", gettext_lazy("Default"))
_WORDS = {
    "none": gettext_lazy("None"),
    "minimal": gettext_lazy("Minimal"),
    "low": gettext_lazy("Low"),
    "medium": gettext_lazy("Medium"),
    "high": gettext_lazy("High"),
    "xhigh": gettext_lazy("Extra high"),
    "max": gettext_lazy("Maximum"),
}


def _place(label: StrOrPromise, example: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": example}))


def _choice(label: StrOrPromise, values: Any, help_text: StrOrPromise) -> forms.TypedChoiceField:
    choices = [_UNSET, *((value, _WORDS[value]) for value in get_args(values))]
    return forms.TypedChoiceField(label=label, required=False, choices=choices, empty_value=None, help_text=help_text)


def _switch(label: StrOrPromise) -> forms.BooleanField:
    return forms.BooleanField(
        label=label, required=False, widget=forms.CheckboxInput({"role": "switch", "class": "end"})
    )


class _FractionField(forms.Field):
    widget = forms.TextInput({"placeholder": gettext_lazy("Default"), "inputmode": "decimal"})

    def to_python(self, value: Any) -> float | None:
        # These are never in the thousands, so a comma or a point can only be the decimal mark.
        text = (value or "").strip().replace(",", ".")
        return None if not text else float(text) if re.fullmatch(r"\d?\.\d+", text) else read_number(text)


class _CountField(forms.Field):
    widget = forms.TextInput({"placeholder": gettext_lazy("Default"), "inputmode": "numeric"})

    def to_python(self, value: Any) -> float | None:
        text = re.sub(r"(?<=\d)[,.](?=\d{3}\b)", "", (value or "").strip())
        return read_number(text) if text else None


class OptionsForm(forms.Form):
    web_search = _switch(gettext_lazy("Web search"))
    code_interpreter = _switch(gettext_lazy("Code interpreter"))
    image_generation = _switch(gettext_lazy("Image generation"))

    temperature = _FractionField(label=gettext_lazy("Temperature"), required=False, help_text=gettext_lazy("0 to 2"))
    top_p = _FractionField(label=gettext_lazy("Top P"), required=False, help_text=gettext_lazy("0 to 1"))
    max_output_tokens = _CountField(
        label=gettext_lazy("Max output tokens"), required=False, help_text=gettext_lazy("16 or more")
    )
    reasoning_effort = _choice(gettext_lazy("Reasoning effort"), Effort, gettext_lazy("Also shows its summaries"))
    store = forms.NullBooleanField(
        label=gettext_lazy("Store at the provider"),
        required=False,
        widget=forms.Select(choices=[_UNSET, (True, gettext_lazy("Yes")), (False, gettext_lazy("No"))]),
        help_text=gettext_lazy("If the admin allows it"),
    )

    search_context_size = _choice(gettext_lazy("Search context"), ContextSize, "")
    search_country = _place(gettext_lazy("Country"), "e.g. GB")
    search_region = _place(gettext_lazy("Region"), "e.g. England")
    search_city = _place(gettext_lazy("City"), "e.g. London")
    search_timezone = _place(gettext_lazy("Time zone"), "e.g. Europe/London")

    def __init__(self, data: Any = None, *, options: Options | None = None, **kwargs: Any) -> None:
        self.options = options or Options()
        super().__init__(data, initial=self.options.as_set(), **kwargs)

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if name in Options.model_fields}
        try:
            self.options = Options(**self.options.as_set() | given)
        except pydantic.ValidationError as error:
            for name, words in problems(error).items():
                self.add_error(name, words)

    @property
    def tool_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in HOSTED_TOOLS]

    @property
    def model_fields(self) -> list[forms.BoundField]:
        shown = self.visible_fields()
        return [field for field in shown if field.name not in HOSTED_TOOLS and not field.name.startswith("search_")]

    @property
    def search_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("search_")]


class _DrawnOnce(forms.BoundField):
    @cached_property
    def _html(self) -> SafeString:
        return super().__str__()

    def __str__(self) -> SafeString:
        return self._html

    __html__ = __str__


def shown_form(options: Options) -> OptionsForm:
    """Only to be shown. Its widgets are slow to draw, and most chats have the same options."""
    return _shown_form(options, get_language())


@lru_cache(maxsize=32)
def _shown_form(options: Options, language: str) -> OptionsForm:
    return OptionsForm(options=options, bound_field_class=_DrawnOnce)
