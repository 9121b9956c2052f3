"""Filling in ${NAME}. It comes after parsing, so that a value from the environment cannot change the structure."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from chatapp.lib.errors import Refused
from chatapp.lib.exact_json import read_float
from chatapp.operations.config.loading import Blank, Unquoted
from chatapp.servers.schemas import arguments

MOST_VALUES = 200_000  # aliases let a small file stand for a huge one
DEEPEST = 10

Place = tuple[str | int, ...]  # the keys and indexes that lead to a value

_VARIABLE = re.compile(r"\$\{(?:'(?P<literal>[^'}]*)'|(?P<name>[^}]*))\}")
_NULLS = ("~", "null")
# How things are reached. No rule or test reads these, so a check can do without their values.
_MAY_STAY_UNSET = {
    "users": {"password"},
    "providers": {"api_key", "base_url", "project", "region", "resource", "model_file"},
    "servers": {"url", "token", "headers", "oauth_client_id", "oauth_client_secret", "command", "args", "env", "cwd"},
    "channels": {"url", "secret"},
}
# An export has none of these, or hides them whole. A quick hash of a password would also be easy to guess from.
_NEVER_SHOWN = {"password", "api_key", "token", "headers", "oauth_client_secret", "env", "secret"}
# YAML 1.2's core schema.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,1000}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


def escape(text: str) -> str:
    """What to write in a file for it to be read as this very text."""
    if text in _NULLS:
        return f"${{'{text}'}}"
    return text.replace("${", "${'$'}{")


def values_in(text: str, template: str) -> dict[str, str]:
    """What the template's variables must be for it to give this text. Nothing if they cannot."""
    pattern, done = "", 0
    names: list[str] = []
    for match in _VARIABLE.finditer(template):
        pattern += re.escape(template[done : match.start()])
        done = match.end()
        if match["name"] is None:
            pattern += re.escape(match["literal"])
        elif match["name"] in names:
            pattern += f"(?P=v{names.index(match['name'])})"
        else:
            pattern += f"(?P<v{len(names)}>.+?)"
            names.append(match["name"])
    found = re.fullmatch(pattern + re.escape(template[done:]), text, re.DOTALL)
    return dict(zip(names, found.groups(), strict=True)) if found else {}


class Filler:
    """With `without_secrets`, a secret whose variable is not set gets a stand-in, and is noted in `unset`."""

    def __init__(self, environment: Mapping[str, str], *, without_secrets: bool = False) -> None:
        self._environment, self._without_secrets = environment, without_secrets
        self._values = 0
        self.used: dict[str, dict[str, str]] = {}  # the variables in each value that had any, by the filled value
        self.templates: dict[str, str] = {}  # as the file has each such value, if an export could show it
        self.unset: dict[Place, list[str]] = {}  # by section and index

    def fill(self, value: Any, place: Place = (), as_typed: bool = False) -> Any:
        """Raises Refused."""
        self._count(len(place), DEEPEST)
        if _holds_arguments(place):
            return self._fill_arguments(value, 0)
        if isinstance(value, dict):
            return {
                str(key): self.fill(entry, (*place, _plain(key)), as_typed or _is_for_a_program(key, entry))
                for key, entry in value.items()
            }
        if isinstance(value, list):
            if value and not as_typed and all(isinstance(entry, Blank) for entry in value):
                return None
            entries = [entry for entry in value if entry != "" or as_typed]
            return [self.fill(entry, (*place, index), as_typed) for index, entry in enumerate(entries)]
        if (isinstance(value, Blank) or value in (None, *_NULLS)) and not as_typed:
            return None
        return self._fill_text(str(value), place)

    def _fill_arguments(self, value: Any, depth: int) -> Any:
        """A call's arguments are JSON, so here 640 is not "640", and nothing is dropped."""
        self._count(depth, arguments.DEEPEST)
        if isinstance(value, dict):
            return {str(key): self._fill_arguments(entry, depth + 1) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._fill_arguments(entry, depth + 1) for entry in value]
        if isinstance(value, Unquoted):
            value = _resolve(value)
        if isinstance(value, str):
            return self._fill_text(str(value), ())
        return value

    def _count(self, depth: int, deepest: int) -> None:
        self._values += 1
        if self._values > MOST_VALUES or depth > deepest:
            raise Refused(f"The file has more than {MOST_VALUES:,} values, or more than {deepest} levels.")

    def _fill_text(self, text: str, place: Place) -> str:
        names = [match["name"] for match in _VARIABLE.finditer(text) if match["name"] is not None]
        values = {name: self._environment.get(name, "").strip() for name in names}
        # An empty `reviewers` or `groups` would quietly open things up, so empty counts as unset.
        unset = [name for name, value in values.items() if not value]
        if unset and not self._may_stay_unset(place):
            raise Refused(
                f"The file uses ${{{unset[0]}}}, but that environment variable is not set or is empty. "
                "For the characters ${ themselves, write ${'$'}{."
            )
        for name in unset:
            self.unset.setdefault(place[:2], []).append(name)
            values[name] = _stand_in(name)
        filled = _VARIABLE.sub(lambda match: values.get(match["name"], match["literal"]), text)
        if unset and place[2] in ("url", "base_url"):
            filled = _address_for(filled, [values[name] for name in unset])
        if values:
            self.used.setdefault(filled.strip(), {}).update(values)
        if values and _NEVER_SHOWN.isdisjoint(place[2:3]):
            self.templates |= {filled: text, filled.strip(): text.strip()}
        return filled

    def _may_stay_unset(self, place: Place) -> bool:
        return self._without_secrets and len(place) > 2 and place[2] in _MAY_STAY_UNSET.get(str(place[0]), ())


def _plain(key: Any) -> str:
    return str(key).lower().replace("-", "_")


def _holds_arguments(place: Place) -> bool:
    match place:
        case ("tests", *_, "arguments") | ("servers", _, "previews", _, "arguments"):
            return True
    return False


def _is_for_a_program(key: Any, value: Any) -> bool:
    """To a program, an empty argument or `~` means something."""
    return _plain(key) in ("args", "env") and isinstance(value, list | dict)


def _resolve(text: str) -> Any:
    word = text.lower()
    if word in _WORDS and text in (word, word.title(), word.upper()):
        return _WORDS[word]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return read_float(text)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return text


def _stand_in(name: str) -> str:
    """It has the form of a token, of a part of an address and of a webhook's secret."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


def _address_for(url: str, stand_ins: list[str]) -> str:
    """Rules follow a server's address, so two that the file tells apart must stay apart."""
    origin = "/".join(url.split("/")[:3])
    if any(each in origin for each in stand_ins):
        return f"https://{_stand_in(url)}.invalid/"
    return url
