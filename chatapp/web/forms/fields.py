import re
from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp.lib import durations, numbers, schemas
from chatapp.lib.schemas import Schema


class NamesField(forms.CharField):
    """A list, typed with commas, semicolons or line ends between its entries."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea(attrs={"rows": 2, "spellcheck": "false"}), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        entries = (entry.strip(" \t\"'") for entry in re.split(r"[,;\r\n]", super().clean(value)))
        names = list(dict.fromkeys(filter(None, entries)))
        if len(names) > 100 or any(len(name) > 300 for name in names):
            raise ValidationError(_("Give at most 100 entries, of at most 300 characters each."))
        return names


class DurationField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return durations.spell(value) if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta | None:
        try:
            return durations.parse(text) if (text := super().clean(value)) else None
        except ValueError as error:
            raise ValidationError(str(error)) from None


def read_number(text: str) -> int | float:
    try:
        return numbers.parse(text)
    except ValueError as error:
        raise ValidationError(str(error)) from None


def read_number_for(schema: Schema, text: str) -> int | float:
    """For a server's field. 48.858 is a decimal, as JSON writes it, but 1.500 may well mean fifteen hundred."""
    is_whole = schemas.kind(schema) == "integer"
    bare = text.strip().replace("−", "-")
    if not is_whole and re.fullmatch(r"[-+]?[0-9]{1,3}\.[0-9]{3}", bare):
        most = schema.get("maximum")
        if not bare.endswith("0") or (isinstance(most, int | float) and most < 1000):
            return float(bare)
    number = read_number(text)
    if is_whole and number % 1:
        raise ValidationError(_("Enter a whole number."))
    return number


def marked(label: str, is_required: bool) -> str:
    return label if is_required else _("%(label)s (optional)") % {"label": label}
