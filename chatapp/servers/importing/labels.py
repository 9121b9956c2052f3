"""Turning a name or an address into a label that a server can have."""

import re
from collections.abc import Iterable
from itertools import chain, count

from django.utils.text import slugify

from chatapp.servers.importing import placeholders

_LONGEST = 32  # leaves room for the numbers that make it unique
_SAYS_NOTHING = {"mcp", "api", "www", "server", "co", "com"}


def label_for(name: str, url: str) -> str:
    return _valid(name) or _valid(_from_host(url)) or "server"


def unused(label: str, taken: Iterable[str]) -> str:
    known = {each.lower() for each in taken}
    return next(each for each in chain([label], (f"{label}-{n}" for n in count(2))) if each.lower() not in known)


def _valid(name: str) -> str:
    # A registry's names look like com.example/wiki.
    words = slugify(name.rpartition("/")[2].replace(".", " "))
    label = re.sub(r"[-_]{2,}", "-", words)
    return (f"mcp-{label}" if label[:1].isdigit() else label)[:_LONGEST].rstrip("-_")


def _from_host(url: str) -> str:
    """Only the host: the rest of an address can hold a secret."""
    url = placeholders.substitute(url, {slot.name: "-" for slot in placeholders.find(url)})
    host = re.split(r"[/?#]", url.partition("//")[2])[0].rpartition("@")[2].partition(":")[0].lower()
    if host in ("localhost", "127.0.0.1"):
        return "local"
    parts = host.rstrip(".").split(".")
    return " ".join(part for part in parts[:-1] or parts if part not in _SAYS_NOTHING and not part.isdigit())
