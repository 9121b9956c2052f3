"""What can be told from a condition's text. The CEL library gives no syntax tree."""

import json
import re

_TEXT = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_NUMBER = r"-?(?:0x[\da-fA-F]+u?|\d+u|(?:\d*\.)?\d+(?:[eE][-+]?\d+)?)"
_LITERAL = rf"(?:{_TEXT}|{_NUMBER}|true|false)"
_COMMENT = r"//[^\n]*"
_GAP = rf"(?:\s|{_COMMENT})*+"
_PATH = rf"(?<![\w.])(?!(?:true|false|null|in)\b)[A-Za-z_]\w*+(?:\.\w+|\[(?:{_TEXT}|\d+)\])*+(?!\s*[(.\[\"'])"
_EQUALITY = re.compile(
    rf"(?P<left>{_PATH})(?={_GAP}(?:[=!]=|in\s*\[){_GAP}(?P<after>{_LITERAL})(?![\w.\[]))"
    rf"|(?P<lead>(?<![\w.])(?P<before>{_LITERAL}){_GAP}(?P<sign>[=!]=|in\b){_GAP})(?P<right>{_PATH})"
    rf"|{_TEXT}|{_COMMENT}"
)
_FIELD = re.compile(rf"(?<![\w.])(?:args|total)(?:\.(\w++)(?!\s*\()|\[({_TEXT})\])|{_TEXT}")
_NAME = re.compile(rf"({_TEXT})\s+in\s+([a-z.]+)|(?<![\w.])([a-z.]+)\s*[=!]=\s*({_TEXT})|{_TEXT}")


def guarded(source: str) -> str:
    """With a check of its type around each value that is compared with a literal.

    In CEL, "640" == 640 is simply false, which would let the call past a rule that was written for it.
    """

    def guard(match: re.Match[str]) -> str:
        if not (literal := match["after"] or match["before"]):
            return match[0]
        kind = "Text" if literal[0] in "\"'" else "Bool" if literal in ("true", "false") else "Number"
        verb = "mustHold" if match["sign"] == "in" else "mustBe"
        return f"{match['lead'] or ''}{verb}{kind}([{match['left'] or match['right']}])"

    return _EQUALITY.sub(guard, source)


def fields(source: str) -> list[str]:
    """The arguments that the condition names."""
    found = [match[1] or _unquote(match[2]) for match in _FIELD.finditer(source) if match[1] or match[2]]
    return list(dict.fromkeys(found))


def counts_earlier_calls(source: str) -> bool:
    """It errs towards yes, as for an argument with one of these names."""
    return bool(re.search(r"\b(recent|total|count)\b", source))


def names(source: str) -> list[tuple[str, str]]:
    """Each variable that is tested for a written name, with that name."""
    found = (match for match in _NAME.finditer(source) if match[1] or match[3])
    return [(match[2] or match[3], _unquote(match[1] or match[4])) for match in found]


def _unquote(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]
