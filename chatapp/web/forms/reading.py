"""Between forms and actions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from chatapp.lib.errors import Refused


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """For forms that htmx posts, where the page stays as it is and a toast names the problem."""
    if not form.is_valid():
        raise Refused(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


@contextmanager
def showing_refusals(form: forms.BaseForm) -> Iterator[None]:
    """What an action refuses in this block goes back on the form, and the view goes on after the block."""
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error.messages)
    except Refused as error:
        form.add_error(None, str(error))


def saved(form: forms.BaseForm, action: Callable[[], object]) -> bool:
    """Run the action if the form is valid. What the action refuses goes back on the form."""
    if not form.is_valid():
        return False
    with showing_refusals(form):
        action()
    return not form.errors
