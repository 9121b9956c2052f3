"""The one reading of HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY. Nothing here connects or resolves."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit
from urllib.request import getproxies

SOCKS = "socks5h"  # The proxy looks up the name: behind one, this machine often cannot.
CONTAINER_HOST = "host.docker.internal"
_SCHEMES = {"http": "http", "https": "https", "socks": SOCKS, "socks5": SOCKS, "socks5h": SOCKS}
_PORTS = {"http": 80, "https": 443, SOCKS: 1080}


class UnusableProxy(OSError):
    """Its message never quotes the variable's value, which can hold a password."""


@dataclass(frozen=True)
class Proxy:
    scheme: str
    host: str
    port: int
    username: str = ""
    password: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        if not self.username:
            return f"{self.scheme}://{self}"
        return f"{self.scheme}://{quote(self.username, safe='')}:{quote(self.password, safe='')}@{self}"


def proxy_for(scheme: str, host: str, port: int | None, variables: Mapping[str, str] | None = None) -> Proxy | None:
    """None means a direct connection. `variables` are keyed as `getproxies` keys them. Raises UnusableProxy."""
    host = _plain_host(host)
    if _is_this_machine(host):
        return None
    if variables is None:
        variables = getproxies()
    exceptions = re.findall(r"[^\s,;|\"']+", variables.get("no", ""))
    if any(_covers(entry, host, port or _PORTS.get(scheme)) for entry in exceptions):
        return None
    for kind in (scheme, "all"):
        if variables.get(kind, "").strip():
            return read_proxy(kind, variables[kind])
    return None


def read_proxy(kind: str, value: str) -> Proxy:
    """Raises UnusableProxy."""
    value = value.strip().strip("\"'")  # Docker's --env-file keeps the quotes.
    if "://" not in value:
        value = f"http://{value}"
    with suppress(ValueError, KeyError):
        parts = urlsplit(value)
        scheme = _SCHEMES[parts.scheme]
        # A raw / ? or # in the password would make the user's name the host.
        is_whole = "@" not in parts.path + parts.query + parts.fragment
        host = _plain_host(parts.hostname or "")
        if is_whole and re.fullmatch(r"[\w.:-]+", host, re.ASCII):
            username, password = unquote(parts.username or ""), unquote(parts.password or "")
            return Proxy(scheme, host, parts.port or _PORTS[scheme], username, password)
    raise UnusableProxy(
        f"{kind.upper()}_PROXY must look like http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT, with any "
        "special characters of a password percent-encoded."
    )


def _plain_host(host: str) -> str:
    host = host.strip("[]").rstrip(".").lower()
    with suppress(UnicodeError):
        return host.encode("idna").decode()
    return host


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_this_machine(host: str) -> bool:
    if address := _address(host):
        return address.is_loopback or address.is_unspecified
    return host in ("localhost", CONTAINER_HOST) or host.endswith(".localhost")


def _covers(entry: str, host: str, port: int | None) -> bool:
    """As in curl, a range covers only a host that is written as an address, and a domain covers its subdomains."""
    entry = entry.rpartition("://")[2].removesuffix("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    if entry == "*":
        return True
    if address := _address(host):
        with suppress(ValueError):
            return address in ipaddress.ip_network(re.sub(r"[\[\]]", "", entry), strict=False)
        return entry.endswith(".*") and host.startswith(entry.removesuffix("*"))  # 10.*, as desktops write it
    domain = _plain_host(entry.lstrip("*."))
    return host == domain or host.endswith(f".{domain}")
