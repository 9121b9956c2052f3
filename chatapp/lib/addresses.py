"""Which network addresses count as public. Nothing here connects or resolves."""

import ipaddress
import posixpath
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These carry an IPv4 address inside, and that is where the packets end up.
        inner = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if inner:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def looks_private(url: str) -> bool:
    """True if the URL alone shows that it is private. A name is only known once it is resolved."""
    name = host(url)
    try:
        return not is_public(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def host(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".").encode("idna").decode()


@lru_cache(maxsize=1024)  # Each ruling asks for that of every rule's server.
def endpoint(url: str) -> str:
    """The same text for all spellings of one host and path."""
    parts = urlsplit(url)
    name = host(url)
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    path = posixpath.normpath("/" + unquote(parts.path).lstrip("/")).rstrip("/")
    return f"{'127.0.0.1' if name == 'localhost' else name}{port}{path}".lower()


def same_origin(one: str, other: str) -> bool:
    """By spelling, so it errs towards no."""
    return one.lower().split("/")[:3] == other.lower().split("/")[:3]


def validate_url(url: str) -> None:
    if not url.isprintable() or " " in url:
        raise ValidationError(_("The address contains a space or an invisible character."))
    try:
        parts = urlsplit(url)
        endpoint(url)
    except ValueError:  # its message quotes the address, which can hold a secret
        raise ValidationError(_("This is not a valid address. Check its host name and port.")) from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValidationError(_("Enter a full address that starts with https:// or http://."))
    if parts.username or parts.password:
        raise ValidationError(_("Leave the user name and password out of the address: it is not stored as a secret."))
