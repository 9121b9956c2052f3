"""What is risky about a server's address, told from the text alone. Nothing here connects or resolves."""

import ipaddress
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy

from chatapp.servers.models import url_keys

PLAIN_HTTP = gettext_lazy(
    "This address uses plain HTTP, so anyone on the way can read its credentials and calls. Prefer https://."
)
SECRET_IN_URL = gettext_lazy(
    "The address seems to hold a secret. Addresses end up in logs, so use a token or a header if the server takes one."
)


def cautions(url: str) -> list[str]:
    """Warnings for the person who adds or owns the server. They never quote the address."""
    checks = {PLAIN_HTTP: _is_exposed(url), SECRET_IN_URL: without_secrets(url) != url}
    return [str(warning) for warning, applies in checks.items() if applies]


def without_secrets(url: str) -> str:
    """An address that is not saved yet, fit to be shown. A saved one is `Server.shown_url`."""
    return url_keys.hide(url, {})


def _is_exposed(url: str) -> bool:
    if not url.lower().startswith("http://"):
        return False
    host = ""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host != "localhost" and not host.endswith(".localhost")
