"""Reading the answer to a call, as leniently as real servers need."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from chatapp.lib.files import File
from chatapp.lib.masking import Masker
from chatapp.lib.pretty import indented
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.servers.mcp import content
from chatapp.servers.mcp.content import Part

LONGEST_RESULT = 100_000  # for the model and the page; the whole is kept as a file
MOST_PARTS = 500  # that a page shows one by one
TOOL_ERROR = "The tool reported an error."

# Connection closed, timeout, parse error and invalid request: SDKs and bridges make these up when no answer came.
_STAND_IN_CODES = {32000, 32001, 32700, 32600}
_ENVELOPE = ("resultType", "isError", "is_error", "_meta", "ttlMs", "cacheScope")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{4000,}={0,2}")


@dataclass(frozen=True)
class Answer:
    """All that a server answered, for passing on."""

    blocks: list[tuple[Any, Part]]  # each as it came, which may hold secrets, and as it may be shown
    structured: Any  # masked


@dataclass(frozen=True)
class Outcome:
    state: str  # succeeded, failed or unknown
    note: str = ""  # our words
    result: str = ""  # the server's words, as the model gets them
    may_pass: bool = False  # the trouble may be over in a moment
    wait: float = 0  # but not before this many seconds
    unsent: bool = False  # the call provably did not reach the tool, so it may be sent later
    parts: list[Part] = field(default_factory=list, compare=False)  # the same for a page; none if it is plain text
    whole: File | None = field(default=None, compare=False)  # if `result` was shortened
    answer: Answer | None = field(default=None, compare=False, repr=False)


def status_is_final(status: object) -> bool:
    """Whether an HTTP status shows that the call was turned away. A 5xx can come from a proxy after it ran."""
    return isinstance(status, int) and 300 <= status < 500 and status not in (408, 424, 499)


def error_code_is_final(code: object) -> bool:
    return isinstance(code, int) and abs(code) not in _STAND_IN_CODES


def read(
    answer: dict[str, Any], masker: Masker, scrubber: Scrubber | None = None, *, opens_files: bool = True
) -> Outcome:
    """The scrubber also looks inside files, which base64 hides from one that is run over the answer."""
    if answer.get("resultType") not in (None, "complete"):  # such as a task, which may still be running
        return Outcome("unknown", "The server answered with a kind of result that Sayso cannot read.")
    scrubber = scrubber or Scrubber([])
    structured = answer.get("structuredContent")
    if not answer.keys() & {"content", "structuredContent"}:
        # A server that was written by hand may give its value as the result itself, with no content around it.
        structured = without_envelope(answer) or None
    given = structured
    parts, structured = content.read(answer.get("content"), given, masker, scrubber, opens_files=opens_files)
    # Structured content loses its copies of files, which may pass only if nothing in them was to be hidden.
    has_hidden = masker.has_names or any(part.is_altered for part in parts)
    blocks = list(zip(content.blocks(answer.get("content")), parts, strict=True))
    keeps_copies = content.has_files(answer.get("content")) and not has_hidden
    whole = Answer(blocks, scrubber.data(given) if keeps_copies else structured)
    if structured is not None and not _repeats(structured, [part.said for part in parts]):
        parts.append(Part(json.dumps(structured, ensure_ascii=False)))
    parts = [part for part in parts if part.said]
    brief = [replace(part, text=_BASE64.sub(_named_only, part.text)) for part in parts]
    text, result = _said(parts), clip(_said(brief), LONGEST_RESULT)
    # Indenting undoes JSON's escapes, which a secret could have hidden behind.
    shown = [replace(part, text=scrubber.text(indented(part.text))) for part in _within_limit(brief)]
    state, note = "succeeded", ""
    flag = answer.get("isError", answer.get("is_error"))
    if flag and str(flag).lower() != "false":
        state, note = "failed", TOOL_ERROR
    return Outcome(
        state,
        note,
        result,
        parts=[] if shown == [Part(result)] else shown,
        whole=None if result == text else File.of_text("result", "text/plain", text),
        answer=whole,
    )


def without_envelope(answer: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in answer.items() if key not in _ENVELOPE}


def _said(parts: list[Part]) -> str:
    return "\n".join(part.said for part in parts)


def _named_only(run: re.Match[str]) -> str:
    """A long number, a gene or a rule of one letter is not base64."""
    is_mixed = all(re.search(kind, run[0]) for kind in ("[A-Z]", "[a-z]", "[0-9]"))
    return f"[{len(run[0]):,} characters of base64 were left out]" if is_mixed else run[0]


def _within_limit(parts: list[Part]) -> list[Part]:
    """As much text as the model gets, and every file."""
    if len(parts) > MOST_PARTS:
        parts = [Part(_said(parts)), *(replace(part, text="") for part in parts if part.file)]
    kept, room = [], LONGEST_RESULT
    for part in parts:
        if room > 0 or part.file:
            kept.append(replace(part, text=part.text[: max(room, 0)], name=part.name[:200]))
        room -= len(part.said) + 1
    return kept


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Servers usually send one value twice: as text, and as structured content, perhaps wrapped in one key."""
    copies = [structured, *(structured.values() if isinstance(structured, dict) and len(structured) == 1 else [])]
    text, values = "\n".join(texts), [_parsed(each) for each in texts]
    # A list often comes as one block for each entry.
    return bool(texts) and any(each in copies for each in (text, _parsed(text), texts, values))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
