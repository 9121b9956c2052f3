"""Putting ${NAME} in the place of each secret of an export. When in doubt, a value is taken for a secret."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from chatapp.operations.config.filling import values_in
from chatapp.servers.auth.credential_detection import FEWEST_IN_A_PASSPHRASE, is_credential
from chatapp.servers.models import url_keys

_OPTION = re.compile(r"--[A-Za-z][A-Za-z-]*[0-9]?|-[A-Za-z]")
_ASSIGNMENT = re.compile(r"(?s)(?P<name>-{0,2}[A-Za-z][A-Za-z_.-]*)=(?P<value>[^=].*)")
_SHORT_OPTIONS = {
    "--pw": "password",
    "--pin": "password",
    "-p": "password",
    "-P": "password",
    "-a": "auth",
    "-k": "key",
    "-t": "token",
    "-s": "secret",
}
_ENVIRONMENT = ("-e", "--env")  # as Docker takes them
_PACKAGE = re.compile(r"(@[a-z-]+/)?[a-z]+(-[a-z]+)*(@latest|(@|==)[0-9.]+)?")
_SETTING = re.compile(r"[a-z]+([-_./:][a-z]+)*|[0-9]{1,5}|[.~]|(~|\.{1,2}|[A-Za-z]:)?[/\\][^:@=?]*")


class Template(str):
    """Text whose ${NAME} is meant to be filled in."""


class Variables:
    """`template_of` gives what a file had in the place of a value, if that was filled in from variables."""

    def __init__(self, template_of: Callable[[str], str] = lambda text: "") -> None:
        self._template_of = template_of
        self.meanings: dict[str, str] = {}  # by name
        self._values: dict[str, str] = {}

    def hide(self, value: str, name: str, meaning: str) -> str:
        secret = value.strip()  # A variable is read without the spaces around it, and cannot be empty.
        if not secret:
            return value
        stem = "_".join(re.findall(r"[A-Z0-9]+", name.upper()))
        if not re.match(r"[A-Z]", stem) or stem.startswith("SAYSO_") or stem in ("DATABASE_URL", "REDIS_URL"):
            stem = f"THE_{stem}"  # Sayso itself would read the variable, or no shell could set it.
        name, number = stem, 1
        while name in self._values:
            number += 1
            name = f"{stem}_{number}"
        self._values[name], self.meanings[name] = secret, meaning
        return Template(value.replace(secret, f"${{{name}}}", 1))

    def hide_if_filled(self, text: str, meaning: str) -> str:
        """Text that came from variables gets them back, however harmless it looks."""
        template = self._template_of(text)
        if not template:
            return text
        values = values_in(text, template)
        # Two files can have used one name for different values.
        if not values or any(self._values.get(name, value) != value for name, value in values.items()):
            return self.hide(text, "_".join(values) or "value", meaning)
        self._values |= values
        for name in values:
            self.meanings.setdefault(name, f"in {meaning}")
        return Template(template)

    def hide_in_url(self, url: str, filled: url_keys.Filled, name: str, meaning: str) -> str:
        """A key that a file filled in keeps its variable. Any other address that may hold a key is hidden whole."""
        if url_keys.is_plain(url, filled):
            return url
        between = url_keys.hide(url, filled).split(url_keys.HIDDEN)
        names = [piece_name for piece_name, _ in url_keys.named_pieces(url, filled)]
        keys = re.fullmatch("(.+?)".join(map(re.escape, between)), url)
        is_host_plain = url_keys.is_plain(f"https://{urlsplit(url).netloc}", {})
        if not (keys and is_host_plain and 0 < len(set(names)) == len(names) == len(between) - 1):
            return self.hide(url, name, f"the whole address of {meaning}")
        if values_in(url, self._template_of(url)).keys() - names:  # Another variable went into its host, say.
            return self.hide(url, name, f"the whole address of {meaning}")
        pieces = dict(zip(names, keys.groups(), strict=True))
        if any(self._values.get(piece_name, key) != key for piece_name, key in pieces.items()):
            return self.hide(url, name, f"the whole address of {meaning}")
        self._values |= pieces
        self.meanings |= dict.fromkeys(pieces, f"a key in the address of {meaning}")
        return Template(
            between[0] + "".join(f"${{{each}}}{text}" for each, text in zip(names, between[1:], strict=True))
        )

    def hide_in_arguments(self, arguments: list[str], name: str, meaning: str) -> list[str]:
        shown: list[str] = []
        option = ""
        for number, argument in enumerate(arguments, 1):
            before, value = "", argument
            given = _ASSIGNMENT.fullmatch(argument)
            if given and (option in _ENVIRONMENT or not (option or _may_be_secret("", given["name"]))):
                before, option, value = f"{given['name']}=", given["name"], given["value"]
            if value.strip() and _may_be_secret(option, value):
                about = f"argument {number} of {meaning}" + (f", after {before}" if before else "")
                shown.append(Template(before + self.hide(value, f"{name} {number}", about)))
            else:
                shown.append(argument)
            option = argument if _OPTION.fullmatch(argument) else ""
        return shown


def _may_be_secret(option: str, value: str) -> bool:
    if option in _ENVIRONMENT and re.fullmatch(r"[A-Z]+(_[A-Z]+)*", value):
        return False
    option = _SHORT_OPTIONS.get(option, option)
    if is_credential(option, value, by_looks=False):
        return not value.startswith("--") or not _OPTION.fullmatch(value)
    if _OPTION.fullmatch(value) or ("@" in value and _PACKAGE.fullmatch(value)):
        return False
    if re.match(r"https?://", value):
        return not url_keys.is_plain(value, {})
    if not _SETTING.fullmatch(value):
        return True
    if "/" in value or "\\" in value:
        return is_credential("", value) and is_credential("", f"/{value}")
    # A short run of words is a name, such as a package's. A long one can be a passphrase.
    words = re.split(r"[-_.:]", value)
    return is_credential("", value) or (len(words) >= FEWEST_IN_A_PASSPHRASE and "mcp" not in words)
