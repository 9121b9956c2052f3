import json
import re
from datetime import timedelta
from typing import Any, cast

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext, gettext_lazy

from chatapp.lib import durations
from chatapp.lib.addresses import looks_private, validate_url
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Server, bare_token
from chatapp.web.forms.fields import DurationField, NamesField
from chatapp.web.forms.freshness import FreshForm
from chatapp.web.forms.secrets import SecretsForm, secret_field


class _WriteOnlyTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class ServerForm(SecretsForm):
    secret_fields = ("token", "headers", "oauth_client_secret")
    address_field = "url"

    rarely_needed = ("oauth_client_id", "oauth_client_secret", "oauth_scopes", "timeout", "masked_fields")

    token = secret_field(
        gettext_lazy("Token"), gettext_lazy("Leave it empty if the server has a sign-in page, or is open.")
    )
    oauth_client_secret = secret_field(gettext_lazy("OAuth client secret"))
    timeout = DurationField(
        label=gettext_lazy("Timeout"),
        help_text=gettext_lazy("How long Sayso waits for one call, such as 30 s or 10 min. At most an hour."),
    )
    headers = forms.CharField(
        label=gettext_lazy("Headers"),
        required=False,
        widget=_WriteOnlyTextarea(attrs={"rows": 2, "spellcheck": "false"}),
        help_text=gettext_lazy("One on each line, as Name: value. Stored encrypted, like the token."),
    )
    masked_fields = NamesField(
        label=gettext_lazy("Result fields to mask"),
        help_text=gettext_lazy(
            "Optional. Their values are replaced before the model or anyone else sees a result, so Sayso "
            "itself must connect to the server."
        ),
    )
    repeatable_tools = forms.MultipleChoiceField(
        label=gettext_lazy("Tools that are safe to repeat"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=gettext_lazy(
            "If no answer comes, Sayso sends the call up to three more times. Choose only tools for which "
            "running twice is the same as running once. Hosted calls are never repeated."
        ),
    )

    class Meta:
        model = Server
        fields = [
            "label",
            "url",
            "description",
            "token",
            "headers",
            "forget",
            "mode",
            "agents",
            "oauth_client_id",
            "oauth_client_secret",
            "oauth_scopes",
            "timeout",
            "masked_fields",
            "repeatable_tools",
        ]
        widgets = {"url": forms.TextInput(attrs={"placeholder": "https://example.com/mcp", "inputmode": "url"})}
        labels = {
            "label": gettext_lazy("Label"),
            "url": gettext_lazy("URL"),
            "description": gettext_lazy("Description"),
            "mode": gettext_lazy("Mode"),
            "agents": gettext_lazy("Offered to agents"),
            "oauth_client_id": gettext_lazy("OAuth client ID"),
            "oauth_scopes": gettext_lazy("OAuth scopes"),
        }
        help_texts = {
            "label": gettext_lazy("A short name, such as docs. Cards and rules show it."),
            "description": gettext_lazy("Optional. A provider that hosts the server passes this to the model."),
            "agents": gettext_lazy(
                "Clear it to keep this server from agents, and to withdraw their waiting calls. Chats and calls by "
                "hand still use it."
            ),
            "per_user": gettext_lazy("Each person then uses OAuth or a token of their own, and the server has none."),
            "oauth_client_id": gettext_lazy("Only if the server's sign-in service does not let Sayso register itself."),
            "oauth_scopes": gettext_lazy("Leave them empty for those that the server asks for."),
            "mode": gettext_lazy(
                "Automatic lets the provider connect only to a public HTTPS server that has no credentials. Hosted "
                "hands the provider the whole address, the token, the headers and each person's sign-in."
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["url"] = self.instance.shown_url
        if "url" in self.fields and self.initial["url"] != self.instance.url:
            self.fields["url"].help_text = gettext("The dots stand for a saved key. Leave them to keep it.")
        self.fields["timeout"].widget.attrs["placeholder"] = durations.spell(timedelta(seconds=settings.CALL_TIMEOUT))
        listed = [tool.name for tool in self.instance.tools.all()] if self.instance.pk else []
        field = cast(forms.ChoiceField, self.fields["repeatable_tools"])
        field.choices = [(name, name) for name in dict.fromkeys([*listed, *self.instance.repeatable_tools])]
        if not listed and not self.instance.repeatable_tools:
            field.widget = forms.MultipleHiddenInput()

    @property
    def is_unfolded(self) -> bool:
        return any(self[name].value() or name in self.errors for name in self.rarely_needed)

    def clean_oauth_scopes(self) -> str:
        return " ".join(self.cleaned_data["oauth_scopes"].replace(",", " ").split())

    def clean_label(self) -> str:
        return "-".join(self.cleaned_data["label"].split())

    def clean_url(self) -> str:
        url: str = self.instance.url_from(self.cleaned_data["url"])
        validate_url(url)
        if looks_private(url) and not self.instance.may_be_private:
            raise ValidationError(PRIVATE)
        return url

    def clean_token(self) -> str:
        return bare_token(self.cleaned_data["token"])

    def clean_headers(self) -> dict[str, str]:
        text = self.cleaned_data["headers"]
        pairs = _json_pairs(text) if text.startswith("{") else _line_pairs(text)
        if len({name.lower() for name, _ in pairs}) < len(pairs):
            raise ValidationError(gettext("A header is given twice."))
        return dict(pairs)


class OwnServerForm(FreshForm, ServerForm):
    """For editing on its page. The admin adds the check for a stale form by itself."""


class TokenForm(forms.Form):
    token = secret_field(gettext_lazy("Token"), gettext_lazy("Stored encrypted, and never shown again."), required=True)


class AcceptanceForm(forms.Form):
    tool = forms.IntegerField()
    pin = forms.CharField()


def _json_pairs(text: str) -> list[tuple[str, str]]:
    try:
        pairs = json.loads(text, object_pairs_hook=list)
    except (ValueError, RecursionError):
        raise ValidationError(
            gettext("This is not valid JSON. Write one header on each line, as Name: value.")
        ) from None
    if not all(isinstance(value, str) for _, value in pairs):
        raise ValidationError(gettext("Each header's value must be text in quotes."))
    return [(name.strip(), value.strip()) for name, value in pairs]


def _line_pairs(text: str) -> list[tuple[str, str]]:
    pairs = []
    for number, line in enumerate(text.splitlines(), 1):
        parts = [part.strip() for part in re.split("[:=]", line, maxsplit=1)]
        if len(parts) == 2:
            pairs.append((parts[0], parts[1]))
        elif parts[0]:
            raise ValidationError(gettext("Line %(number)s is not of the form Name: value.") % {"number": number})
    return pairs
