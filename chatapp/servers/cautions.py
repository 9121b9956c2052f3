"""What is risky about a server's address, told from the text alone. Nothing here connects or resolves."""

import ipaddress
import re
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy

PLAIN_HTTP = gettext_lazy(
    "This address uses plain HTTP, so anyone on the way can read its credentials and calls. Prefer https://."
)
SECRET_IN_URL = gettext_lazy(
    "The address seems to hold a secret. Addresses end up in logs, so use a token or a header if the server takes one."
)

_PIECE = re.compile(r"(?P<before>[?&#;](?P<name>[^=&#;?/]*)=)(?P<value>[^&#;]+)|(?<=[/?&#])[^/?&#;]+")
_SECRET_NAME = re.compile(r"(?i)(key|token|secret|pass(word)?|pwd|auth(orization)?|sig(nature)?|credentials?|^code)$")
_RANDOM = re.compile(r"(?i)[a-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ORIGIN = re.compile(r"(?s)([^/?#]*//)?([^/?#]*@)?([^/?#]*)(.*)")


def cautions(url: str) -> list[str]:
    """Warnings for the person who adds or owns the server. They never quote the address."""
    checks = {PLAIN_HTTP: _is_exposed(url), SECRET_IN_URL: without_secrets(url) != url}
    return [str(warning) for warning, applies in checks.items() if applies]


def without_secrets(url: str) -> str:
    """The address, fit to be shown."""
    scheme, login, host, rest = _ORIGIN.findall(url)[0]
    return f"{scheme}{login and '•••@'}{host}{_PIECE.sub(_masked, rest)}"


def _masked(piece: re.Match[str]) -> str:
    is_random = any(re.search(r"\d", run) and not run.isdigit() for run in _RANDOM.findall(piece["value"] or piece[0]))
    return f"{piece['before'] or ''}•••" if is_random or _SECRET_NAME.search(piece["name"] or "") else piece[0]


def _is_exposed(url: str) -> bool:
    if not url.lower().startswith("http://"):
        return False
    host = ""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host != "localhost" and not host.endswith(".localhost")
