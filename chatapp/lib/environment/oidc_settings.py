"""Single sign-on, from the variables that start with SAYSO_OIDC_."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

_PREFIX = "SAYSO_OIDC_"
_REQUIRED = ("issuer", "client_id", "client_secret")
_METHODS = ("client_secret_basic", "client_secret_post")


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    auth_method: str = _METHODS[0]  # the standard's default; a provider's list does not say which is this client's
    name: str = "single sign-on"
    scopes: str = "openid profile email"
    groups_claim: str = "groups"
    groups: tuple[tuple[str, str], ...] = ()  # a value of the claim, and a group here
    admin_group: str = ""
    required_group: str = ""

    @property
    def uses_groups(self) -> bool:
        return bool(self.groups or self.admin_group or self.required_group)


def oidc_settings(environ: Mapping[str, str]) -> Oidc | None:
    given = {
        name.removeprefix(_PREFIX).lower(): value.strip()
        for name, value in environ.items()
        if name.startswith(_PREFIX) and value.strip()
    }
    if not given:
        return None
    names = [each.name for each in fields(Oidc)]
    # A misspelt SAYSO_OIDC_REQUIRED_GROUP would let everyone in.
    if unknown := given.keys() - names:
        known = ", ".join(names).upper()
        raise ImproperlyConfigured(f"{_PREFIX}{min(unknown).upper()} is not a setting. After {_PREFIX} comes: {known}.")
    if missing := [f"{_PREFIX}{name.upper()}" for name in _REQUIRED if name not in given]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    if given.get("auth_method", Oidc.auth_method) not in _METHODS:
        raise ImproperlyConfigured(f"{_PREFIX}AUTH_METHOD must be {' or '.join(_METHODS)}.")
    given["issuer"] = _issuer(given["issuer"])
    groups = _groups(given.pop("groups", ""))
    return Oidc(**given, groups=groups)


def _issuer(url: str) -> str:
    url = url.removesuffix("/.well-known/openid-configuration").rstrip("/")
    try:
        parts = urlsplit(url)
        # TLS is what vouches for the ID token.
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost"))
        if is_safe and parts.hostname and not parts.query and len(url) <= 200:
            return url
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{_PREFIX}ISSUER must be an https address, such as https://id.example.com/realms/main.")


def _groups(text: str) -> tuple[tuple[str, str], ...]:
    try:
        if text.startswith("{"):
            pairs = list(json.loads(text).items())
        else:
            entries = [entry.split("=") for entry in text.split(",") if entry.strip()]
            pairs = [entry * 2 if len(entry) == 1 else entry for entry in entries]
        groups = tuple((theirs.strip(), " ".join(ours.split())) for theirs, ours in pairs)
        if all(theirs and 0 < len(ours) <= 150 for theirs, ours in groups):
            return groups
    except (ValueError, AttributeError):
        pass
    raise ImproperlyConfigured(
        f'{_PREFIX}GROUPS must look like finance-team=Finance,Support or {{"cn=finance,dc=example": "Finance"}}.'
    )
