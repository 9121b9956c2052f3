"""The forms that a server's secrets take."""

import re
from urllib.parse import parse_qsl, urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, RegexValidator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib.encryption import SecretField
from chatapp.servers.auth.credential_detection import is_credential

PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\{env:\w+\}|<[\w -]+>|\bYOUR_[A-Z_]+\b")
HOLDS_PLACEHOLDER = gettext_lazy("This holds a placeholder, such as ${KEY} or YOUR_KEY. Put the real value there.")
_OUR_HEADERS = {"host", "content-length", "transfer-encoding", "connection"}
_sendable = RegexValidator(
    r"\A[!-~]*\Z", gettext_lazy("The token contains a space or a character that cannot be sent.")
)


def token_field() -> SecretField:
    return SecretField(blank=True, default="", validators=[_sendable, MaxLengthValidator(16_000)])


def bare_token(token: str) -> str:
    """People paste tokens with the scheme in front. Providers want them without."""
    return re.sub(r"(?i)\Abearer\s+", "", token.strip())


def validate_headers(headers: dict[str, str]) -> None:
    if len(headers) > 30 or sum(len(name + value) for name, value in headers.items()) > 16_000:
        raise ValidationError(_("Use at most 30 headers, and 16,000 characters in all."))
    # Headers are named by number: where only a secret was pasted, it stands in the place of the name.
    for number, (name, value) in enumerate(headers.items(), 1):
        if name.lower() in _OUR_HEADERS:
            raise ValidationError(_("Sayso sets the %(name)s header itself.") % {"name": name})
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            words = _("The name of header %(number)s can only have letters, digits and hyphens.")
            raise ValidationError(words % {"number": number})
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
            words = _("The value of header %(number)s is empty or has a character that cannot be sent.")
            raise ValidationError(words % {"number": number})


def secrets_in_request(url: str, headers: dict[str, str]) -> list[str]:
    parts = urlsplit(url)
    keys_in_path = [("", part) for part in parts.path.split("/") if re.search(r"\d", part)]
    return secrets_among([*headers.items(), *parse_qsl(parts.query), *keys_in_path])


def secrets_among(named: list[tuple[str, str]]) -> list[str]:
    values = [value for name, value in named if is_credential(name, value)]
    return [*values, *(value.rpartition(" ")[2] for value in values)]


def secrets_in_environment(environment: dict[str, str]) -> list[str]:
    """Looks say nothing here, where most long values are paths."""
    return [value for name, value in environment.items() if is_credential(name, value, by_looks=False)]
