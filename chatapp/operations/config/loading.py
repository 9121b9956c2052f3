"""From the bytes of an `apply` file to lists, mappings and text. No message quotes a value, which could be a secret."""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import BaseConstructor, DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from chatapp.lib.errors import Refused

_MISPLACED_SPACE = re.compile(r"^ *+(-|(- ++)?[\w-]++:)?\u00a0|^[^#\"']*\u00a0#")


class Unquoted(str):
    """Written without quotes or !!str, so that YAML could take it for a number, a boolean or null."""


class Blank(Unquoted):
    """Nothing after the colon, as when the lines of a list are commented out. It must not pass for `""`."""


def load(content: bytes) -> Any:
    """Raises Refused."""
    _refuse_copied_marks(content)
    yaml = YAML(typ="base", pure=True)
    yaml.Constructor = _Constructor
    try:
        # The base loader keeps every value as typed: the password 0123 is not the number 123.
        return yaml.load(content)
    except MarkedYAMLError as error:
        raise Refused(f"Line {error.problem_mark.line + 1} is not valid YAML: {_yaml_problem(error)}.") from None
    except (YAMLError, RecursionError):
        raise Refused("The file is not YAML text in UTF-8 or UTF-16.") from None


def _refuse_copied_marks(content: bytes) -> None:
    """To YAML a no-break space is a letter, so a comment after one would become a part of the value."""
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        if line.startswith("```"):
            raise Refused(f"Line {number} has the ``` of a code block. Remove that line.")
        if _MISPLACED_SPACE.search(line):
            raise Refused(f"Line {number} has a no-break space, as text from a web page does. Type its spaces again.")


class _Constructor(BaseConstructor):
    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        if node.style:
            # JSON writes an emoji as two escapes, which YAML reads as two characters.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if not text:
            return Blank()
        if (node.ctag.handle, node.ctag.suffix) == ("!!", "str"):
            return text
        return Unquoted(text)


def _yaml_problem(error: MarkedYAMLError) -> str:
    if isinstance(error, DuplicateKeyError):
        return "a key is given twice"
    # The parser quotes what it found. A single character is harmless; more could be a password that starts with *.
    problem = re.sub(r" '[^' ]{3,}'$", "", str(error.problem))
    return f'{problem}. Indent with spaces, and put quotes around a value such as "*" or "${{NAME}}"'
