"""What can be told from a condition's text. The CEL library gives no syntax tree."""

import json
import re
from collections.abc import Iterator

_TEXT = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_NUMBER = r"-?(?:0x[\da-fA-F]+u?|\d+u|(?:\d*\.)?\d+(?:[eE][-+]?\d+)?)"
_LITERAL = rf"(?:{_TEXT}|{_NUMBER}|true|false)"
_COMMENT = r"//[^\n]*"
_GAP = rf"(?:\s|{_COMMENT})*+"
_PATH = rf"(?<![\w.])(?!(?:true|false|null|in)\b)[A-Za-z_]\w*+(?:\.\w+|\[(?:{_TEXT}|\d+)\])*+(?!\s*[(.\[\"'])"
# CEL also has raw texts, and texts in triple quotes, which can hold quotes and line ends.
_ANY_TEXT = (
    r"(?<!\w)[bB]?[rR](?P<raw>\"{3}|'{3}|[\"'])(?s:.*?)(?P=raw)"
    rf"|(?P<triple>\"{{3}}|'{{3}})(?s:\\.|[^\\])*?(?P=triple)|{_TEXT}"
)
_SPACED_DOT = re.compile(rf"(?P<dot>(?<=[\w)\]}}])(?<!\bin){_GAP}\.{_GAP}(?=[A-Za-z_]))|{_ANY_TEXT}|{_COMMENT}")
_EQUALITY = re.compile(
    rf"(?P<left>{_PATH})(?={_GAP}(?:[=!]=|in\s*\[){_GAP}(?P<after>{_LITERAL})(?![\w.\[]))"
    rf"|(?P<lead>(?<![\w.])(?P<before>{_LITERAL}){_GAP}(?P<sign>[=!]=|in\b){_GAP})(?P<right>{_PATH})"
    rf"|{_ANY_TEXT}|{_COMMENT}"
)
_STEP = rf"(?:\.(\w++)(?!\s*\()|\[({_TEXT})\])"
_FIELD = re.compile(rf"(?<![\w.])(?:args|total){_STEP}|{_TEXT}")
_SUMMED = re.compile(rf"(?<![\w.])total{_STEP}|{_TEXT}")
_NAME = re.compile(
    rf"({_TEXT})(?:\s+in\s+|\s*[=!]=\s*)([a-z.]++)(?![\w(])"
    rf"|(?<![\w.])([a-z.]+)(?:\s*[=!]=\s*({_TEXT})|\s+in\s*\[((?:{_TEXT}|[\s,])*+)\])"
    rf"|{_TEXT}|{_COMMENT}"
)
_TESTED = re.compile(rf"\bhas\(\s*(?:args|total)\.(\w+)\s*\)|({_TEXT})\s+in\s+(?:args|total)\b(?![.\[])")
_MACRO = re.compile(r"\s*\.\s*(filter|map|exists|exists_one|all)\s*(\()\s*(\w+)\s*,")
_RECENT_USE = re.compile(rf"{_STEP}(?:{_STEP}|\s*[=!]=\s*({_TEXT}))?")
_SQL_STEP = re.compile(rf"\s*{_STEP}")
_INDEX = re.compile(r"\s*\[[^\[\]]*\]")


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

    # A path that is broken across lines is still one path.
    source = _SPACED_DOT.sub(lambda match: "." if match["dot"] else match[0], source)
    return _EQUALITY.sub(guard, source)


def fields(source: str) -> list[str]:
    """The arguments that the condition names."""
    return _find_fields(_FIELD, source)


def summed_fields(source: str) -> list[str]:
    return _find_fields(_SUMMED, source)


def _find_fields(pattern: re.Pattern[str], source: str) -> list[str]:
    found = [match[1] or _unquote(match[2]) for match in pattern.finditer(source) if match[1] or match[2]]
    return list(dict.fromkeys(found))


def tested_fields(source: str) -> set[str]:
    """The arguments of which the condition asks whether they are there."""
    return {match[1] or _unquote(match[2]) for match in _TESTED.finditer(source)}


def tells_tools_apart(source: str) -> bool:
    return bool(re.search(r"(?<![\w.])(tool|server)\b", re.sub(_TEXT, "", source)))


def recent_names(source: str) -> list[tuple[str, str]]:
    """As `names`, for where the condition looks into one of the calls in `recent`.

    The place is "recent[]" for a field, "recent[].args" for an argument, or "recent[].tool" and so on for a value.
    """
    found = []
    for end in _find_recent_calls(source):
        if not (use := _RECENT_USE.match(source, end)):
            continue
        field = use[1] or _unquote(use[2])
        found.append(("recent[]", field))
        if field == "args":
            name = use[3] or _unquote(use[4] or '""')
        else:
            name = _unquote(use[5] or '""')
        if name:
            found.append((f"recent[].{field}", name))
    return list(dict.fromkeys(found))


def _find_recent_calls(source: str) -> Iterator[int]:
    """Where each expression ends that stands for one call: `recent[0]`, or the `c` of `recent.exists(c, …)`."""
    code = _blank_texts(source)
    for start in re.finditer(r"(?<![\w.])recent\b", code):
        at, is_calls = start.end(), True
        while is_calls and (macro := _MACRO.match(code, at)):
            at = _find_closing(code, macro.start(2))
            uses = re.compile(rf"(?<![\w.]){macro[3]}\b").finditer(code, macro.end(), at)
            yield from (use.end() for use in uses)
            is_calls = macro[1] == "filter"
        if is_calls and (index := _INDEX.match(code, at)):
            yield index.end()


def _find_closing(code: str, opening: int) -> int:
    """Just past the bracket that closes this one."""
    depth = 0
    for at in range(opening, len(code)):
        depth += {"(": 1, ")": -1}.get(code[at], 0)
        if not depth:
            return at + 1
    return len(code)


def _find_uses(source: str, function: str) -> Iterator[tuple[int, int, str]]:
    """For each use of a function whose name fits this pattern: its start, its end, and its arguments in brackets."""
    code = _blank_texts(source)
    for use in re.finditer(rf"(?<!\w)(?:{function})\s*\(", code):
        end = _find_closing(code, use.end() - 1)
        yield use.start(), end, source[use.end() - 1 : end]


def _last_text(arguments: str) -> str | None:
    last = re.search(rf"[(,]\s*({_TEXT})\s*\)$", arguments)
    return _unquote(last[1]) if last else None


def written_last(source: str, function: str) -> list[str]:
    """For each use of a function whose name fits this pattern, its last argument if that is written out as text."""
    texts = (_last_text(arguments) for _, _, arguments in _find_uses(source, function))
    return [text for text in texts if text is not None]


def fields_given_to(source: str, function: str) -> list[str] | None:
    """The arguments that are named inside the brackets of this function. None if the condition does not use it."""
    uses = [arguments for _, _, arguments in _find_uses(source, function)]
    return fields(" ".join(uses)) if uses else None


def sql_names(source: str) -> list[tuple[str, str, str]]:
    """As `names`, for what `sql()` gives, and with the dialect last.

    The place is "" for a field, "kind" for a kind, or "tables" for a table.
    """
    code, found = _blank_texts(source), []
    for start, end, arguments in _find_uses(source, "sql"):
        if not (step := _SQL_STEP.match(source, end)):
            continue
        field, dialect = step[1] or _unquote(step[2]), _last_text(arguments) or ""
        found.append(("", field, dialect))
        # With a plain name in place of this use, `names` finds what it is compared with.
        plain, subject = f"{source[:start]}sql.field{source[step.end() :]}", "sql.field"
        if macro := _MACRO.match(code, step.end()):
            plain, subject = source[macro.end() : _find_closing(code, macro.start(2))], macro[3]
        if field in ("kind", "tables"):
            found += [(field, name, dialect) for place, name in names(plain) if place == subject]
    return list(dict.fromkeys(found))


def counts_earlier_calls(source: str) -> bool:
    """It errs towards yes, as for an argument with one of these names."""
    return bool(re.search(r"\b(recent|total|count)\b", source))


def counts(source: str, variables: str = "recent|total|count") -> bool:
    """As `counts_earlier_calls`, for words to a person. An argument or a text with such a name does not count."""
    return bool(re.search(rf"(?<![\w.])({variables})\b", _blank_texts(source)))


def _blank_texts(source: str) -> str:
    """With spaces for its texts and comments, so that all else keeps its place."""
    return re.sub(rf"{_TEXT}|{_COMMENT}", lambda match: " " * len(match[0]), source)


def names(source: str) -> list[tuple[str, str]]:
    """Each variable that is tested for a written name, with that name."""
    found = []
    for match in _NAME.finditer(source):
        written = re.findall(_TEXT, match[1] or match[4] or match[5] or "")
        found += [(match[2] or match[3], _unquote(literal)) for literal in written]
    return list(dict.fromkeys(found))


def _unquote(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return literal[1:-1]
