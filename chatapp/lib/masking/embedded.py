"""JSON inside text."""

import json
import re
from collections.abc import Callable
from typing import Any

from chatapp.lib.exact_json import read_object

_OPENING = re.compile(r'\s*+[\[{"]')
# A string of JSON, or one of Python where a value may begin. One that is never closed matches too, so that it is read
# only once.
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|(?<=[\[({:,=]) ?'(?P<python>(?:[^'\\\n]|\\.)*+)'?""")
_MAY_HIDE = re.compile(r"""\\|[\[(] *+(?:u?['"].|None)""")
_AS_IN_JSON = {"\\'": "'", '"': '\\"'}


def parsed(text: str) -> Any:
    """The object, list or string that all of this text spells, or None."""
    if not _OPENING.match(text):
        return None
    try:
        # The first value of a repeated key would stay in the text without being looked at.
        return json.loads(text, object_pairs_hook=read_object)
    except (ValueError, RecursionError):
        return None


def with_strings_changed(text: str, change: Callable[[str], str]) -> str:
    """Applies `change` to each string in the text that could hide something, behind escapes or as rows in brackets."""

    def changed(string: re.Match[str]) -> str:
        if not _MAY_HIDE.search(string[0]):
            return string[0]
        if string["python"]:
            inner = re.sub(r'\\.|"', lambda sign: _AS_IN_JSON.get(sign[0], sign[0]), string["python"])
            before = parsed(f'"{inner}"')
        else:
            before = parsed(string[0]) or parsed(f'{string[0]}"')
        if before is None or (after := change(before)) == before:
            return string[0]
        if string["python"]:
            return string[0].partition("'")[0] + repr(after)
        return json.dumps(after, ensure_ascii=False)

    if not _MAY_HIDE.search(text):
        return text
    return _STRING.sub(changed, text)
