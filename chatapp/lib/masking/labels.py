"""Finding values that follow their name in text, as in `name: value` and `name=value`."""

import re
from collections.abc import Iterator
from typing import Any

from chatapp.lib.masking import embedded
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span

USUAL_WORDS = 4  # of a name that ends a longer phrase

# Each pattern can start only where the one before it stopped, so that no character is read many times.
_BREAKS = r":=,;|{?&\t\r\n"
# The gap before a value is left for the next match, since the value may begin with a name of its own.
_LABEL = re.compile(rf"(?<![^{_BREAKS}]) *+([^{_BREAKS} ][^{_BREAKS}]*+)[ \t]*+[:=](?=(?P<gap>(?:\*\*)?[ \t]*+))")
_SENTENCE_END = re.compile(r"(?<=[.!]) (?=[A-Z])")
_WORD = re.compile(r"[\w-]+")
_QUOTED = re.compile(r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')(?![\w"'])""")
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_FIRST_PART = re.compile(r"[^,;|&:=(){}\t\r\n]*+")
_BRACKET = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|(?P<opens>[\[{])|(?P<closes>[\]}])""")
_OPENS_BLOCK = re.compile(r"(?:[|>][+-]?)?[ \t]*+(?=\r?\n)")
_NEXT_LINE = re.compile(r"(?:\r?\n)++([ \t]*+)([^\r\n]*+)")
_INDENT = re.compile(r"[ \t]*+(?:- )?")


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the values are. They are also added to `hidden`."""
    done = 0
    for label in _LABEL.finditer(text):
        if not _is_covered(label[1], names):
            continue
        # All of a line is hidden, but what recurs elsewhere may be only one part of it.
        hidden += _first_parts(text, label.end("gap"))
        if label.end("gap") <= done:
            continue
        start, end = _value_after(text, label.end("gap"))
        if start < end:
            hidden.append(text[start:end].strip("\"' "))
            hidden.append(embedded.parsed(text[start:end]) or _parts_of_lines(text[start:end]))
            done = end
            yield start, end


def _is_covered(phrase: str, names: Names) -> bool:
    """The name may be all of the phrase, all of its last sentence, or its last few words."""
    if not names.may_be_in(phrase):
        return False
    words = _WORD.findall(_SENTENCE_END.split(phrase)[-1])
    counts = range(1, min(len(words), max(USUAL_WORDS, names.most_words)) + 1)
    return any(names.cover("".join(words[-count:])) for count in [*counts, len(words)])


def _first_parts(text: str, start: int) -> list[str]:
    found = _FIRST_PART.match(text, start)
    assert found
    part = found[0]
    if text.startswith((":", "="), found.end()) and " " in part:
        part = part.rpartition(" ")[0]  # Its last word is the next name.
    return [part.strip("\"'`*[]. "), *re.findall(r"\d[\d -]{6,}\d", part)]


def _parts_of_lines(value: str) -> list[str]:
    """The values inside one that has several lines, or brackets."""
    if "\n" not in value and not value.startswith(("[", "{")):
        return []
    return [part.rpartition(":")[2].strip("\"'[]{}- \t\r") for part in re.split(r"[,\n]", value)]


def _value_after(text: str, start: int) -> Span:
    if quoted := _QUOTED.match(text, start):
        return quoted.span()
    if opening := _OPENS_BLOCK.match(text, start):
        return _block_below(text, opening.end())
    end = start
    if text.startswith(("[", "{"), start):
        end = _after_brackets(text, start)
        if embedded.parsed(text[start:end]) is not None:
            return start, end
    rest = _REST_OF_LINE.match(text, end)
    assert rest
    return start, rest.end()


def _after_brackets(text: str, start: int) -> int:
    """A value that was cut short has no closing bracket, and takes the rest of the text."""
    depth = 0
    for found in _BRACKET.finditer(text, start):
        depth += bool(found["opens"]) - bool(found["closes"])
        if not depth:
            return found.end()
    return len(text)


def _block_below(text: str, line_end: int) -> Span:
    """The lines that are indented or listed under a name, as in YAML."""
    indent = _INDENT.match(text, text.rfind("\n", 0, line_end) + 1)
    assert indent
    start = end = line_end
    while line := _NEXT_LINE.match(text, end):
        if len(line[1]) + line[2].startswith("- ") <= len(indent[0]):
            break
        if start == line_end:
            start = line.start(2)
        end = line.end()
    return start, end
