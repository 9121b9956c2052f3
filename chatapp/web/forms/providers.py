from itertools import count
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from chatapp.lib.addresses import validate_url
from chatapp.providers.discovery import find_models
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import KINDS
from chatapp.providers.models import Provider, header_safe
from chatapp.web.forms.secrets import secret_input


class ConnectForm(forms.Form):
    """The short way to a first model. Validating it asks the provider for its models."""

    kind = forms.ChoiceField(label="Provider", choices=[(key, kind.title) for key, kind in KINDS.items()])
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=secret_input(),
        validators=[header_safe],
        help_text="Stored encrypted. Ollama and the built-in model need none.",
    )
    base_url = forms.CharField(
        label="Base URL", required=False, validators=[validate_url], help_text="Leave empty for the usual address."
    )

    provider: Provider
    models: list[str]

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        if self.errors:
            return data
        taken = set(Provider.objects.values_list("name", flat=True))
        names = (data["kind"] if number == 1 else f"{data['kind']}-{number}" for number in count(1))
        self.provider = Provider(name=next(name for name in names if name not in taken), **data)
        self.provider.clean()
        try:
            self.models = [] if self.provider.is_builtin else find_models(self.provider)
        except ModelError as error:
            raise ValidationError(f"{error.cause} Check the key and the address.") from None
        if not self.models and not self.provider.is_builtin:
            raise ValidationError("The provider answered, but lists no models. Install one there, then try again.")
        return data
