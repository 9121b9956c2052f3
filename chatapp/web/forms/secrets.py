from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from chatapp.lib.addresses import same_origin


class SecretsForm(forms.ModelForm[Any]):
    """Stored secrets never go back to the browser. A field left empty keeps its secret; a box removes them."""

    secret_fields: tuple[str, ...] = ()
    address_field = ""
    forget = forms.BooleanField(label=gettext_lazy("Remove the saved credentials"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._stored = {name: getattr(self.instance, name) for name in self.secret_fields}
        for name, secret in self._stored.items():
            self.initial[name] = ""
            if secret:
                self.fields[name].widget.attrs["placeholder"] = _("Saved. Leave empty to keep it.")
        if not any(self._stored.values()):
            self.fields["forget"].widget = forms.HiddenInput()

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        moved = not same_origin(self.address(data), self.address(self.initial))
        for name, secret in self._stored.items():
            if name in self.errors or data.get(name):
                continue
            data[name] = type(secret)() if data.get("forget") else secret
            setattr(self.instance, name, data[name])  # Django leaves a field alone that the request omits
            if data[name] and moved and self.address_field in data:
                # Otherwise anyone who can edit the address could have the secret sent to a host of their own.
                self.add_error(name, _("The host has changed. Enter this again, or remove the saved credentials."))
        return data

    def address(self, values: Mapping[str, Any]) -> str:
        """Where the secrets are sent."""
        return values.get(self.address_field) or ""


def secret_field(label: StrOrPromise, help_text: StrOrPromise = "", *, required: bool = False) -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)
