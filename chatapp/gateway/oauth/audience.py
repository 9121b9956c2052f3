"""Which of the gateway's addresses a secret is for (RFC 8707)."""

import re

_RESOURCE = re.compile(r"(?P<origin>(?i:https?)://[^/]+)(?:/mcp(?P<server>/[A-Za-z][A-Za-z0-9_-]{0,39})?)?/?")


def canonical(resource: str, origin: str) -> str | None:
    """None if it is no address of the gateway at this origin. The origin alone stands for the whole gateway."""
    if not (found := _RESOURCE.fullmatch(resource)):
        return None
    named = found["origin"].lower()
    if named.removesuffix(":443" if named.startswith("https:") else ":80") != origin.lower():
        return None
    return f"{origin.lower()}/mcp{found['server'] or ''}"


def covers(granted: list[str], address: str) -> bool:
    """A secret for the whole gateway serves each server's address too. Unlike in the toolkit, none serves nothing."""
    return address in granted or address.rpartition("/")[0] in granted


def label_in(address: str) -> str:
    """The server of a canonical address, or "" for the whole gateway."""
    return "".join(address.split("/")[4:])
