"""Refusing a form that was opened before someone else changed what it edits.

A form sends all its fields, so saving an old copy would undo the other change, which may be a restriction.
"""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from chatapp.lib.digest import digest


class _SeenField(forms.CharField):
    widget = forms.HiddenInput

    def bound_data(self, data: Any, initial: Any) -> Any:
        """A form that is shown again has been compared with what is stored now."""
        return initial

    def has_changed(self, initial: Any, data: Any) -> bool:
        return False


class FreshForm(forms.BaseForm):
    """List this before the form's own base, and render its hidden field.

    The form's initial values must be the stored ones, also when it is bound.
    """

    seen_field = "seen"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields[self.seen_field] = _SeenField(required=False, initial=lambda: json.dumps(self._stored_marks()))

    def full_clean(self) -> None:
        super().full_clean()
        if not self.is_bound or (seen := self._seen_marks()) is None:
            return
        stored = self._stored_marks()
        changed = [self[name] for name in self.fields if seen.get(name) != stored.get(name)]
        for field in changed:
            self._show_change(field, seen.get(field.name))
        if changed:
            self.add_error(
                None, _("This was changed after you opened the page, so nothing was saved. Check it and save again.")
            )

    def _show_change(self, field: forms.BoundField, seen: str | None) -> None:
        self.errors.pop(field.name, None)
        is_text = isinstance(field.field.widget, forms.TextInput | forms.Textarea)
        if is_text and _mark(field.data) != seen:
            words = _("This was changed meanwhile to “%(stored)s”. Saving again replaces that with your text.")
            self.add_error(field.name, words % {"stored": _as_text(field.field.prepare_value(field.initial))})
        else:
            field.field.bound_data = lambda data, initial: initial  # type: ignore[method-assign]
            self.add_error(field.name, _("This was changed meanwhile, and now shows what is stored."))

    def _stored_marks(self) -> dict[str, str | None]:
        marks = {}
        for name, field in self.fields.items():
            if name != self.seen_field and not field.disabled:
                marks[name] = _mark(field.prepare_value(self[name].initial))
        return marks

    def _seen_marks(self) -> dict[str, Any] | None:
        """None for a request that came from no page, and so holds no old copy."""
        if not (sent := self[self.seen_field].data):
            return None
        try:
            marks = json.loads(sent)
        except (ValueError, RecursionError):
            return {}
        return marks if isinstance(marks, dict) else {}


def _mark(value: Any) -> str | None:
    """It is keyed, so the page gives away nothing that it does not show."""
    if text := _as_text(value):
        return digest(text)[:16]
    return None


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return ", ".join(sorted(map(str, value)))
    return str(value).replace("\r\n", "\n").strip()
