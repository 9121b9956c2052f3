"""Django's mail settings, from SAYSO_EMAIL_URL and SAYSO_EMAIL_FROM. No message quotes the URL: it holds a password."""

import re
from email.utils import parseaddr
from typing import Any
from urllib.parse import urlsplit

import dj_email_url
from django.core.exceptions import ImproperlyConfigured

_FORMS = (
    "SAYSO_EMAIL_URL must look like submission://USER:PASSWORD@HOST (STARTTLS), smtp://USER:PASSWORD@HOST:465?ssl=true "
    "(TLS) or smtp://HOST:25 (no encryption). Percent-encode any of / ? # % in the password."
)


def mail_settings(url: str, sender: str) -> dict[str, Any]:
    """Without a URL there is no host, and Sayso sends no mail."""
    found = _parse(url) if url else {}
    if url and not (sender.isprintable() and re.fullmatch(r"[^@\s]+@[\w-]+(\.[\w-]+)*", parseaddr(sender)[1])):
        raise ImproperlyConfigured("With SAYSO_EMAIL_URL, set SAYSO_EMAIL_FROM, such as: Sayso <sayso@example.com>")
    return {
        "EMAIL_BACKEND": "chatapp.lib.outbound.smtp.EmailBackend",
        **{f"EMAIL_{name}": found.get(f"EMAIL_{name}") or "" for name in ("HOST", "HOST_USER", "HOST_PASSWORD")},
        **{name: found[name] for name in ("EMAIL_PORT", "EMAIL_USE_TLS", "EMAIL_USE_SSL") if found},
        "DEFAULT_FROM_EMAIL": sender,
    }


def _parse(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        # The parser ignores an option that it does not know, so a misspelt one would send the password in the clear.
        is_known = parts.scheme in ("smtp", "submission") and parts.query in ("", "ssl=true", "tls=true")
        if is_known and parts.hostname and parts.path in ("", "/") and not parts.fragment:
            return dict(dj_email_url.parse(url))
    except ValueError:
        pass
    raise ImproperlyConfigured(_FORMS)
