"""Which part of a request a provider's complaint is about. A wrong guess costs one request, and is not remembered."""

import re
from collections.abc import Iterable

from chatapp.lib.data import Data, as_object
from chatapp.providers.errors import ModelError

LONGEST_COMPLAINT = 600  # some servers go on to quote the whole request

# These are also ordinary words, so they count only in quotation marks or after a word such as "parameter".
_QUOTED = r"""(?:['"`]|(?:parameter|argument|field|property|supported):? ){}\b(?![-_])"""
_WORDS = {
    "previous_response_id": r"previous[_ ]?response",
    "reasoning.effort": r"reasoning[._ ]?effort|not support (thinking|reasoning)|" + _QUOTED.format(r"reasoning(?!\.)"),
    "reasoning.summary": r"reasoning[._ ]?summar",
    "include": r"encrypted content is not supported|" + _QUOTED.format("include"),
    "store": r"""(?<!server:\s)(?<!function\s)""" + _QUOTED.format("store"),
    "strict": _QUOTED.format("strict"),
    "image_generation": r"\bimage[_ ]gen",
    "tools": r"support (tools|tool use|tool calling|function call)|unsupported param: tools|tools param requires"
    r"|tool choice requires|(tool|function) (calling|use) is not (supported|enabled)",
}
_ABOUT_A_SCHEMA = re.compile(
    r"invalid_function_parameters|invalid_json_schema|invalid (json |function |tool )?schema"
    r"|schema (conversion|validation) failed|failed to parse grammar|unmarshal tool parameters"
    r"|function_declarations\[|tools[.\[]\d+\S*\.(input_schema|parameters|description)",
    re.IGNORECASE,
)


def named_parameters(error: ModelError, names: Iterable[str]) -> list[str]:
    """Those of `names` that the complaint's `param` points at, or else that its words mention."""
    if not error.is_complaint or is_about_a_schema(error):
        return []
    names, param = list(names), re.sub(r"^tools\[\d+\]\.?|\[\d+\]", "", error.param)
    if param == "reasoning":
        param = "reasoning.effort"
    if param not in ("", "tools", "type"):
        return [name for name in names if param == name or param.startswith(f"{name}.")]
    said = error.detail[:LONGEST_COMPLAINT]
    named = [name for name in names if re.search(_WORDS.get(name) or _spellings(name), said, re.IGNORECASE)]
    if error.param:  # it blames the tools, so the reasoning that they do not go with is not at fault
        return [name for name in named if not name.startswith("reasoning")]
    return named


def _spellings(name: str) -> str:
    return r"\b" + name.replace("_", "[_ ]?") + r"\b"


def is_about_a_schema(error: ModelError) -> bool:
    said = f"{error.code} {error.param} {error.detail[:LONGEST_COMPLAINT]}"
    return error.is_complaint and bool(_ABOUT_A_SCHEMA.search(said))


def named_function(error: ModelError, functions: list[Data], sent: list[Data]) -> Data | None:
    """The one of `functions` that a complaint about a schema singles out. `sent` is the request's list of tools."""
    said = f"{error.param} {error.detail[:LONGEST_COMPLAINT]}"
    quoted = set(re.findall(r"""['"`]([\w.-]+)['"`]""", said))
    clues = [[each for each in functions if each["name"] in quoted]]
    if position := re.search(r"(?:tools|function_declarations)[.\[](\d{1,4})\b(?!\]\.function_declarations)", said):
        clues.insert(0, [each for each in functions if each in sent[int(position[1]) :][:1]])
    if path := re.search(r"\$\.([\w$.-]*\w)", said):
        clues.append([each for each in functions if _has_path(each["parameters"], path[1])])
    return next((suspects[0] for suspects in clues if len(suspects) == 1), None)


def _has_path(schema: object, path: str) -> bool:
    for key in path.split("."):
        if key not in as_object(schema):
            return False
        schema = as_object(schema)[key]
    return True
