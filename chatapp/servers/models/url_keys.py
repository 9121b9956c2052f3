"""Keys that sit in a server's address, and what else is risky about it. Nothing here connects or resolves."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib.addresses import same_origin
from chatapp.lib.digest import digest
from chatapp.servers.auth.credential_detection import is_credential, is_words

HIDDEN = "•••"
PLAIN_HTTP = gettext_lazy(
    "This address uses plain HTTP, so anyone on the way can read its credentials and calls. Prefer https://."
)
SECRET_IN_URL = gettext_lazy(
    "The address seems to hold a secret. Addresses end up in logs, so use a token or a header if the server takes one."
)

# The placeholders that were filled into an address: the name of each, by the digest of the piece that it went into.
Filled = Mapping[str, str]

_ORIGIN = re.compile(r"(?s)([^/?#]*//)?([^/?#]*@)?([^/?#]*)(.*)")
_PIECE = re.compile(r"(?P<before>[?&#;](?P<name>[^=&#;?/]*)=)(?P<value>[^&#;]+)|(?<=[/?&#;])[^/?&#;]+")
_SECRET_FOLDER = re.compile(r"(?i)/([a-z_-]{0,20}(?:key|token|secret))/\Z")
_LONGEST_PLAIN_FOLDER = 15


@dataclass(frozen=True)
class _Piece:
    """A folder of the path, or a value in the query."""

    name: str
    text: str
    start: int

    def is_key(self, filled: Filled) -> bool:
        if filled and digest(self.text) in filled:
            return True
        if not self.name and is_words(self.text):
            return False  # A folder such as `team-handbook-2026` is far more often a title than a passphrase.
        # Hiding a setting does no harm, so a value that would be a key without its name is hidden too.
        return is_credential(self.name, unquote(self.text)) or is_credential("", self.text)


def _pieces(url: str) -> Iterator[_Piece]:
    tail = _ORIGIN.findall(url)[0][3]
    for found in _PIECE.finditer(url, len(url) - len(tail)):
        if found["value"]:
            yield _Piece(found["name"], found["value"], found.start("value"))
        elif folder := _SECRET_FOLDER.search(url[max(0, found.start() - 30) : found.start()]):
            yield _Piece(folder[1], found[0], found.start())
        else:
            yield _Piece("", found[0], found.start())


def _replace(url: str, changes: list[tuple[_Piece, str]]) -> str:
    parts, done = [], 0
    for piece, text in changes:
        parts += [url[done : piece.start], text]
        done = piece.start + len(piece.text)
    return "".join([*parts, url[done:]])


def note_filled(url: str, values: Mapping[str, str]) -> dict[str, str]:
    """A key can look like any word, so the only way to know it later is to note now where it went."""
    filled = {}
    pieces = list(_pieces(url))
    for name, value in values.items():
        if url.startswith(value) or "://" in value:
            continue  # It is the address itself.
        parts = [part for part in re.split(r"[/?&#;]", value) if part]
        for piece in pieces:
            if any(part in piece.text or part in unquote(piece.text) for part in parts):
                filled[digest(piece.text)] = name
    return filled


def named_pieces(url: str, filled: Filled) -> list[tuple[str, str]]:
    """Each piece that was filled in, under the name of its placeholder."""
    if not filled:
        return []
    return [(filled[digest(piece.text)], unquote(piece.text)) for piece in _pieces(url) if digest(piece.text) in filled]


def is_plain(url: str, filled: Filled) -> bool:
    """Whether the address is sure to hold no key. It errs towards no, and so takes no query at all."""
    _scheme, login, host, tail = _ORIGIN.findall(url)[0]
    if login or re.search(r"[?#;=]", tail):
        return False
    # Some services give each customer a host name that nobody could guess, and ask for nothing more.
    if any(_Piece("", label, 0).is_key({}) for label in re.split(r"[.:]", host.lower())):
        return False
    return all(
        is_words(piece.text) and len(piece.text) <= _LONGEST_PLAIN_FOLDER and not piece.is_key(filled)
        for piece in _pieces(url)
    )


def hide(url: str, filled: Filled) -> str:
    """The address, fit to be shown. For a saved one, use `Server.shown_url`."""
    shown = _replace(url, [(piece, HIDDEN) for piece in _pieces(url) if piece.is_key(filled)])
    scheme, login, host, tail = _ORIGIN.findall(shown)[0]
    return f"{scheme}{login and f'{HIDDEN}@'}{host}{tail}"


def restore(typed: str, stored: str, filled: Filled) -> str:
    """Put the keys back into an address that was edited as `hide` showed it. Raises ValidationError."""
    if HIDDEN[0] not in typed:
        return typed
    # Otherwise anyone who can edit the address could have its key sent to a host of their own.
    if stored and not same_origin(typed, stored):
        raise ValidationError(_("The host has changed. Enter the key again, in place of the dots."))
    keys: dict[str, list[str]] = {}
    for piece in _pieces(stored):
        if piece.is_key(filled):
            keys.setdefault(piece.name, []).append(piece.text)
    gaps = [piece for piece in _pieces(typed) if piece.text == HIDDEN]
    names = [gap.name for gap in gaps]
    # Where there are fewer gaps than keys of one name, nobody can tell which key was meant to stay.
    is_clear = all(names.count(name) == len(keys.get(name, [])) for name in names)
    if not is_clear or typed.count(HIDDEN[0]) != len(gaps) * len(HIDDEN):
        raise ValidationError(
            _("The dots stand for a saved key. Leave them as they were, or put a key in their place.")
        )
    return _replace(typed, [(gap, keys[gap.name].pop(0)) for gap in gaps])


def cautions(url: str) -> list[str]:
    """Warnings for the person who adds or owns the server. They never quote the address."""
    checks = {PLAIN_HTTP: _is_exposed(url), SECRET_IN_URL: hide(url, {}) != url}
    return [str(warning) for warning, applies in checks.items() if applies]


def _is_exposed(url: str) -> bool:
    if not url.lower().startswith("http://"):
        return False
    host = ""
    try:
        host = (urlsplit(url).hostname or "").rstrip(".")
        return not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host != "localhost" and not host.endswith(".localhost")
