"""JSON, TOML and YAML through their libraries, whose errors are reworded: they can quote a secret."""

import re
import tomllib
from typing import Any

import pyjson5
from django.utils.text import format_lazy
from django.utils.translation import gettext, gettext_lazy

DEEPEST = 32
_TOO_DEEP = format_lazy(gettext_lazy("it is nested more than {deepest} levels deep"), deepest=DEEPEST)
_MOST_DOTS = 500  # tomllib takes quadratic time over a dotted key


class Broken(Exception):
    """`offset` is into the text that was being parsed."""

    def __init__(self, kind: str, offset: int, cause: str) -> None:
        self.kind, self.offset, self.cause = kind, offset, cause


def json_at(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where the text after it begins."""
    try:
        return pyjson5.decode(text[start:], maxdepth=DEEPEST), len(text)
    except pyjson5.Json5DecoderException as error:
        near = re.search(r"near (\d+)", error.message or "")
        offset = start + (max(int(near[1]) - 1, 0) if near else 0)
        if isinstance(error, pyjson5.Json5ExtraData):
            return error.result, offset
        is_deep = isinstance(error, pyjson5.Json5NestingTooDeep)
        raise Broken("JSON", offset, str(_TOO_DEEP) if is_deep else _json_cause(error.message or "")) from None


def _json_cause(message: str) -> str:
    causes = {
        "Unclosed b'string'": gettext("a quote is never closed"),
        "Unclosed b'object'": gettext("a { is never closed"),
        "Unclosed b'array'": gettext("a [ is never closed"),
        "Unclosed b'Numeric": gettext("a number cannot be read"),
        "Unclosed|No JSON": gettext("the text ends too early"),
        "colon": gettext("a colon is missing"),
        "comma": gettext("a comma or a closing bracket is missing"),
        "hexadecimal|U\\+005c near": gettext("a backslash must be written twice"),
    }
    found = (cause for pattern, cause in causes.items() if re.search(pattern, message))
    return next(found, gettext("a name or a value in quotes is expected"))


def toml(text: str) -> dict[str, Any]:
    if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
        raise Broken("TOML", 0, str(_TOO_DEEP))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise Broken("TOML", 0, str(_TOO_DEEP)) from None
    except ValueError as error:
        cause, _, place = str(error).rpartition(" (at ")
        offset = len(text.rstrip())
        if at := re.match(r"line (\d+), column (\d+)", place):
            offset = sum(len(line) + 1 for line in text.split("\n")[: int(at[1]) - 1]) + int(at[2]) - 1
        if cause.startswith(("Cannot", "Duplicate")):
            cause = gettext("a name is given twice")
        elif cause.startswith(("Illegal character '\\n'", "Unterminated")):
            cause = gettext("a quote is never closed")
        raise Broken("TOML", offset, cause[:1].lower() + cause[1:] or gettext("a number cannot be read")) from None


def yaml(text: str) -> Any:
    # The base loader builds only text, lists and maps.
    from ruamel.yaml import YAML  # Few requests need it, and it takes memory.
    from ruamel.yaml.constructor import DuplicateKeyError
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    loader = YAML(typ="base", pure=True)
    loader.max_depth = DEEPEST
    try:
        return loader.load(text)
    except DuplicateKeyError as error:
        raise Broken("YAML", error.problem_mark.index, gettext("a name is given twice")) from None
    except MarkedYAMLError as error:
        is_deep = "depth" in str(error.problem)
        cause = str(_TOO_DEEP) if is_deep else gettext("the indentation is uneven, or a value needs quotes around it")
        raise Broken("YAML", error.problem_mark.index, cause) from None
    except (YAMLError, ValueError, TypeError, OverflowError):
        raise Broken("YAML", 0, gettext("it holds a character or a key that YAML does not allow")) from None
