import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@contextmanager
def as_invalid(kind: type[Exception]) -> Iterator[None]:
    """An error of this kind, raised in the block, becomes the error of the field or form that is being cleaned."""
    try:
        yield
    except kind as error:
        raise ValidationError(str(error)) from None


class FigureField(forms.CharField):
    """Text that `read` turns into a value, or refuses with a ValueError."""

    def __init__(self, read: Callable[[str], Any], *, required: bool = False, **kwargs: Any) -> None:
        super().__init__(required=required, **kwargs)
        self._read = read

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        with as_invalid(ValueError):
            return self._read(text) if text else None


class DurationField(FigureField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(durations.parse, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return durations.spell(value) if isinstance(value, timedelta) else value


def read_number(text: str) -> int | float:
    with as_invalid(ValueError):
        return numbers.parse(text)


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
