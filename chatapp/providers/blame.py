"""Which part of a request a provider's complaint is about. It is a guess: see `engine.request.refusals`."""

import re
from collections.abc import Iterable

from chatapp.lib.data import Data, as_object
from chatapp.providers.errors import ModelError

LONGEST_COMPLAINT = 600  # some servers go on to quote the whole request

_QUOTED = r"""(?:['"`]|(?:parameter|argument|field|property|supported):? ){}\b(?![-_])"""
# These also turn up in advice and among a tool's arguments, so they count only beside words that refuse them.
_COMMON = ("temperature", "top_p", "include", "store", "strict")
_GAP = r"""[\s:,'"`()\[\]]{1,6}"""
_FILLER = (
    r"(?:the|request|param(?:eter)?s?|arguments?|fields?|property|key|keyword|name|value|mode|option|supplied|and|or"
    r"|is|are|msg|(?:on|for|with|by) this model|temperature|top_p|\w+(?=['\"`]))"
)
_BETWEEN = rf"{_GAP}(?:{_FILLER}{_GAP}){{0,6}}"
_REFUSAL_BEFORE = r"(?:unsupported|unknown|unrecogni[sz]ed|unexpected|invalid|(?:not|n't) support(?:ed)?)"
_REFUSAL_AFTER = (
    r"(?:unsupported|unknown|deprecated|(?:does |extra inputs are )?not (?:currently |yet )?(?:support|allow|permit)"
    r"|cannot (?:both )?be (?:specified|used|set)|(?:may|can) only be|only support)"
)
_NAMES_SOMETHING_ELSE = re.compile(rf"""\b(server|function|tool|vector):? ['"`]?({"|".join(_COMMON)})\b""", re.I)
_ABOUT_THE_MODELS_CALL = re.compile(r"tool_use_failed|tool call validation|did not match schema", re.IGNORECASE)
_WORDS = {
    "previous_response_id": r"previous[_ ]?response",
    "reasoning.effort": r"reasoning[._ ]?effort|not support (thinking|reasoning)|" + _QUOTED.format(r"reasoning(?!\.)"),
    "reasoning.summary": r"reasoning[._ ]?summar",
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
    if _ABOUT_THE_MODELS_CALL.search(f"{error.code} {error.detail[:LONGEST_COMPLAINT]}"):
        return []
    names, param = list(names), re.sub(r"^tools\[\d+\]\.?|\[\d+\]", "", error.param)
    if param == "reasoning":
        param = "reasoning.effort"
    if param not in ("", "tools", "type"):
        return [name for name in names if param == name or param.startswith(f"{name}.")]
    said = _NAMES_SOMETHING_ELSE.sub(r"\1", error.detail[:LONGEST_COMPLAINT])
    named = [name for name in names if re.search(_words_against(name), said, re.IGNORECASE)]
    if error.param:  # it blames the tools, so the reasoning that they do not go with is not at fault
        return [name for name in named if not name.startswith("reasoning")]
    return named


def _words_against(name: str) -> str:
    spellings = r"\b" + name.replace("_", "[_ ]?") + r"\b"
    if name not in _COMMON:
        return _WORDS.get(name, spellings)
    refused = f"{_REFUSAL_BEFORE}{_BETWEEN}{spellings}(?!-)|{spellings}{_BETWEEN}{_REFUSAL_AFTER}"
    return f"{refused}|encrypted content is not supported" if name == "include" else refused


def is_about_a_schema(error: ModelError) -> bool:
    said = f"{error.code} {error.param} {error.detail[:LONGEST_COMPLAINT]}"
    return error.is_complaint and bool(_ABOUT_A_SCHEMA.search(said))


def quoted_functions(error: ModelError, functions: list[Data]) -> list[Data]:
    quoted = set(re.findall(r"""['"`]([\w.-]+)['"`]""", error.detail[:LONGEST_COMPLAINT]))
    return [each for each in functions if each["name"] in quoted]


def named_function(error: ModelError, functions: list[Data], sent: list[Data]) -> Data | None:
    """The one of `functions` that a complaint about a schema singles out. `sent` is the request's list of tools."""
    said = f"{error.param} {error.detail[:LONGEST_COMPLAINT]}"
    clues = [quoted_functions(error, functions)]  # this comes first, since a gateway can renumber the tools
    if position := re.search(r"(?:tools|function_declarations)[.\[](\d{1,4})\b(?!\]\.function_declarations)", said):
        clues.append([each for each in functions if each in sent[int(position[1]) :][:1]])
    if path := re.search(r"\$\.([\w$.-]*\w)", said):
        clues.append([each for each in functions if _has_path(each["parameters"], path[1])])
    return next((suspects[0] for suspects in clues if len(suspects) == 1), None)


def _has_path(schema: object, path: str) -> bool:
    for key in path.split("."):
        if key not in as_object(schema):
            return False
        schema = as_object(schema)[key]
    return True
