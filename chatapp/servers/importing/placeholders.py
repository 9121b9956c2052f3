"""The many ways in which a config says "your value goes here"."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

_ABOUT_A_SECRET = r"(?i:[\w'’ -]{0,50}(?:key|token|secret|password)[\w ]{0,20})"
# These spellings can hold spaces, at which an address in prose would otherwise end.
IN_WORDS = (
    r"<([\w .-]{1,100}|[\w .,'’()-]{1,50} [\w .,'’()/-]{1,50})>"
    rf"|(?<!\w)\[({_ABOUT_A_SECRET})\]|\{{({_ABOUT_A_SECRET})\}}"
)
# Each spelling has one group, for the name. Repeats are bounded so that a search stays linear.
_SPELLINGS = [
    r"\$?\{\{ *([\w.:-]{1,100}) *\}\}",
    r"\$\{([^{}]{1,300})\}",
    r"\{((?:env:|file:)[^{}]{1,100}|[A-Za-z_][\w-]{0,100})\}",
    IN_WORDS,
    r"(?i:%3C|%7B)([\w-]{1,100})(?i:%3E|%7D)",  # A browser has encoded the brackets.
    r"\[((?i:your)[\w -]{1,100}|[A-Z_]{3,100})\]",
    # A real secret can hold $ or %, so these count only as whole words.
    r"(?<![^\s=:/])\$((?:env:)?[A-Za-z_]\w{1,100})(?![^\s/&:.?])",
    r"(?<![^\s=])%([A-Z_][A-Z0-9_]{2,100})%(?![^\s/&])",
    r"(?<![\w-])((?i:your[-_][\w-]{1,100}))(?![\w-])",
    r"(?<![\w-])((?i:[\w-]{0,30}(?:your[\w-]{0,30}(?:key|token|secret)|(?:key|token|secret|pat)[-_]here)))(?![\w-])",
]
_PLACEHOLDER = re.compile("|".join(_SPELLINGS))
# These stand for a whole value: nothing, an ellipsis, a row of x, a shell command's output, or words about the value.
_NAMELESS = re.compile(
    r"(?is)(bearer\b *|basic +|token +)?(|(\w{1,10}[-_]){0,4}(\.{3}|…|x{3,}|\*{3,})|\$?\(.*\)|`.*`"
    r"|(replace|change)[-_ ]?me|your [a-z'’ ]{1,50}|(my[-_]?)?api[-_ ]?key"
    r"|(?-i:(?!YOUR_)_{0,2}([A-Z]{1,20}[-_]){0,5}(KEY|TOKEN|SECRET)_{0,2}))"
)
_PART_OF_URL = re.compile(r"(?<=[?&])(?P<name>[\w.-]{1,100})=(?P<value>[^&#]+)|(?<=[^/]/)(?P<segment>[^/?#]+)")


class Slot(NamedTuple):
    name: str
    default: str


def find(text: str) -> list[Slot]:
    return [_slot(match) for match in _PLACEHOLDER.finditer(text)]


def named(value: str, header: str) -> str:
    """Give a nameless stand-in the name of its header."""
    match = _NAMELESS.fullmatch(value)
    return f"{(match[1] or '').strip()} ${{{header}}}".strip() if match else value


def named_in_url(url: str) -> str:
    """Give a nameless stand-in the name of its parameter."""

    def name(part: re.Match[str]) -> str:
        if part["name"] and _NAMELESS.fullmatch(part["value"]):
            return f"{part['name']}=${{{part['name']}}}"
        # A path may well have a word such as "apikey" in it.
        if part["segment"] and _NAMELESS.fullmatch(part["segment"]) and not re.fullmatch("[a-wyz_-]+", part["segment"]):
            return f"${{{re.sub(r'[^A-Za-z0-9_-]', '', part['segment']) or 'KEY'}}}"
        return part[0]

    return _PART_OF_URL.sub(name, url)


def substitute(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders that `values` names, and leave the others."""
    return _PLACEHOLDER.sub(lambda match: values.get(_slot(match).name) or match[0], text)


def fill_url(url: str, values: Mapping[str, str]) -> str:
    def escaped(match: re.Match[str]) -> str:
        value, before = values.get(_slot(match).name, ""), url[: match.start()]
        if not before:
            return value
        # A value stays inside its part of the address.
        return quote(value, safe="" if "?" in before else ":" if before.count("/") == 2 else ":/@")

    return _PLACEHOLDER.sub(escaped, url)


def _slot(match: re.Match[str]) -> Slot:
    name, _, default = match[match.lastindex or 0].partition(":-")
    return Slot(re.sub(r"\A(env|input|secrets|user_config)[:.]", "", name.strip()), default)
