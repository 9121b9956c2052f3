"""MCP content blocks, as parts that hold no secret and no masked value. Results, prompts and resources all use them."""

import asyncio
import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import unquote

from django.template.defaultfilters import filesizeformat

from chatapp.lib import encodings
from chatapp.lib.data import as_object
from chatapp.lib.documents.reader import Reader
from chatapp.lib.files import AUDIO, IMAGES, File
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import storable
from chatapp.lib.threads import in_own_thread
from chatapp.servers.mcp.encoded import without_unchecked

MOST_FILES = 100
LONGEST_DOCUMENT = 90_000  # Characters that are read of a PDF or an Office file. They fit in a result.
LONGEST_URI = 4000
SHORTEST_COPY = 40  # shorter base64 could be a word

T = TypeVar("T")

_LABELS = ("type", "uri", "mimeType", "annotations", "_meta")
_PASSED_ON = ("uri", "name", "title", "description", "mimeType", "size", "annotations", "_meta")
_BASE64 = re.compile(rf"[A-Za-z0-9+/_-]{{{SHORTEST_COPY - 2},}}={{0,2}}")


@dataclass(frozen=True)
class Part:
    """Text, a file or a link. A file's text, if it has any, is in `text`; a link's is its description."""

    text: str = ""
    file: File | None = None
    uri: str = ""  # of a link
    name: str = ""  # of a link
    # For passing its block on: all else that the block says, masked, and whether its file was changed or left out.
    labels: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    is_altered: bool = field(default=False, compare=False)

    @property
    def said(self) -> str:
        """As text for a model."""
        if self.uri:
            return f"[link: {' '.join(filter(None, [self.name, f'<{self.uri}>', self.text]))}]"
        if not self.file:
            return self.text
        file = self.file
        if file.text is None:
            problem = f"not read because {file.problem}" if file.problem else ""
            return marker(file.name, file.media_type, len(file.data), file.source, problem)
        guess = f" {encodings.guess_note(file.encoding)}" if file.is_guess else ""
        rest = "\n[The rest was left out]" if file.is_partial else ""
        return f"[resource: {file.source or file.name}]{guess}\n{self.text}{rest}"


def marker(name: str, media_type: str, size: int, *more: str) -> str:
    """Stands for a file in text. Base64 would flood a model's context."""
    kind = "image" if media_type in IMAGES else "audio" if media_type in AUDIO else "file"
    facts = [name, media_type, " ".join(filesizeformat(size).split()), *more]
    return f"[{kind}: {', '.join(filter(None, facts))}]"


def read(
    content: Any, structured: Any, masker: Masker, scrubber: Scrubber, *, opens_files: bool = True
) -> tuple[list[Part], Any]:
    """The parts in order, and the structured content without its copies of their files.

    Opening documents can take seconds, which neither the event loop nor a transaction should wait for.
    """
    reader = Reader(LONGEST_DOCUMENT)
    parts: list[Part] = []
    encoded: list[str] = []
    for block in scrubber.data(blocks(content)):
        part, base64_text = _part(block)
        if opens_files and part.file and part.file.text is None:
            file = reader.read(part.file)
            part = Part(file.text or "", file)
        elif part.file and part.file.encoding:
            file = _with_names_legible(part.file, masker)
            part = Part(file.text or "", file)
        parts.append(replace(part, labels=_labels(block)))
        if len(base64_text) >= SHORTEST_COPY:
            encoded.append(base64_text)
    # All in one pass, so that a value that is masked in one part is hidden in the others too.
    words = [_words(part) for part in parts]
    values = [*(word for each in words for word in each), structured]
    later = {each.rpartition(",")[2] for each in encoded[MOST_FILES:]}
    # The labels go in without MCP's names for them, since a masked field may be called "name" too.
    labels = [label for part in parts for label in part.labels.values()]
    clean = masker.together([*scrubber.data(_without(values, encoded[:MOST_FILES], later)), *labels])
    if masker.has_names:
        clean = without_unchecked(clean, masker)
    structured, labelled = clean[len(values) - 1], iter(clean[len(values) :])
    kept, files = [], 0
    for at, given in enumerate(parts):
        part = _cleaned(given, words[at], clean[4 * at : 4 * at + 4], scrubber, has_masks=masker.has_names)
        files += part.file is not None
        if part.file and files > MOST_FILES:
            left_out = f"[{part.file.name} left out: only {MOST_FILES} files are kept]"
            part = Part(left_out if part.file.text is None else part.said)
        is_altered = given.file is not None and (not part.file or part.file.data != given.file.data)
        kept.append(replace(part, labels={name: next(labelled) for name in given.labels}, is_altered=is_altered))
    return kept, structured


async def off_the_loop(content: Any, reading: Callable[[], T]) -> T:
    """Run what reads `content`. A document may wait for its turn, which it must not do in a thread that others need."""
    return await (in_own_thread(reading) if has_files(content) else asyncio.to_thread(reading))


def has_files(content: Any) -> bool:
    inners = (as_object(block.get("resource")) or block for block in blocks(content) if isinstance(block, dict))
    return any(inner.get("data") or inner.get("blob") for inner in inners)


def blocks(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [] if content is None else [content]


def _labels(block: Any) -> dict[str, Any]:
    """Those of an embedded resource come with those of its block."""
    both = as_object(block) | as_object(as_object(block).get("resource"))
    return {name: both[name] for name in _PASSED_ON if both.get(name) is not None}


def _with_names_legible(file: File, masker: Masker) -> File:
    """In the wrong encoding, a masked name with letters outside ASCII would go unseen, and its values unmasked."""
    if file.encoding.startswith("utf"):
        return file
    encoding = masker.encoding_to_mask(file.data, file.text or "", encodings.CHOICES)
    if not encoding:
        return file
    read = encodings.guess(file.data, encoding)
    return replace(file, text=read.text, encoding=read.encoding, is_guess=read.is_guess)


def _part(block: Any) -> tuple[Part, str]:
    """Also gives the base64 that it was made from."""
    if not isinstance(block, dict) or not block.keys() & {"type", "text", "resource"}:
        return Part(block if isinstance(block, str) else json.dumps(block, ensure_ascii=False)), ""
    inner = as_object(block.get("resource")) or block
    kind, uri = _string(block, "type")[:40] or "file", _string(inner, "uri")[:LONGEST_URI]
    media_type, encoded = _string(inner, "mimeType"), _string(inner, "data") or _string(inner, "blob")
    name = _name_in(uri) or kind
    if kind == "resource_link" and uri:
        return Part(_string(block, "description"), uri=uri, name=_string(block, "title") or _string(block, "name")), ""
    if isinstance(text := inner.get("text"), str):
        return Part(text, File.of_text(name, media_type, text, uri) if uri else None), ""
    if not encoded:
        # A kind that MCP does not have, or a value in place of text, may still be the whole answer.
        has_more = any(value for key, value in inner.items() if key not in _LABELS)
        return Part(json.dumps(block, ensure_ascii=False) if has_more else f"[{kind}]"), ""
    try:
        # Some servers send a data URL, leave out the padding, or use the URL-safe alphabet.
        file = File.of(name, media_type, base64.b64decode(encoded.rpartition(",")[2] + "==", altchars=b"-_"), uri)
    except ValueError:
        return Part(f"[{kind} left out: it is not valid base64]"), encoded
    return Part(file.text or "", file), encoded


def _name_in(uri: str) -> str:
    """A file's name if it ends in one. Otherwise all of its path, since `7` says less than `orders/7`."""
    path = unquote(uri.partition("?")[0].rpartition("://")[2]).strip("/")
    last = path.rpartition("/")[2]
    return last if "." in last else path


def _string(block: dict[str, Any], key: str) -> str:
    value = block.get(key)
    return value if isinstance(value, str) else ""


def _words(part: Part) -> list[str]:
    """The four texts that could hold a secret or a masked value. The last is what shows in a binary file's bytes."""
    file = part.file
    if not file:
        return [part.text, part.name, part.uri, ""]
    is_binary = not file.is_text and file.media_type not in IMAGES | AUDIO
    return [storable(part.text), file.name, file.source, storable(_strings(file)) if is_binary else ""]


def _strings(file: File) -> str:
    """Without NULs, UTF-16 reads as ASCII does."""
    return file.data.replace(b"\0", b"").decode("utf-8-sig", errors="replace")


def _cleaned(part: Part, before: list[str], after: list[str], scrubber: Scrubber, *, has_masks: bool) -> Part:
    text, name, uri, strings = after
    if not part.file:
        return Part(text, None, uri, name)
    file = replace(part.file, name=name, source=uri)
    left_out = Part(f"[{name} left out: it holds a secret or a masked field]")
    if file.is_text:
        if text != before[0]:
            file = replace(file, data=text.encode(file.encoding or "utf-8", errors="replace"), text=text)
        # In a wrongly guessed encoding, the start of a secret can become part of another character.
        return left_out if file.encoding and scrubber.finds(_strings(file)) else Part(text, file)
    is_clean = (text, strings) == (before[0], before[3]) and not scrubber.finds(_strings(file))
    # A masked field could be in what was not read: an archive, a later page, a page header or a chart's data.
    is_unchecked = has_masks and file.media_type not in IMAGES | AUDIO
    if is_clean and not is_unchecked:
        return Part(text, file)
    if file.text is None and is_clean:
        cause = f", because {file.problem}" if file.problem else ""
        return Part(f"[{name} left out: it could not be checked for masked fields{cause}]")
    if file.text is None:
        return left_out
    # Changing a document would break it, so its masked text is kept in its place.
    return Part(text, replace(File.of_text(f"{name}.txt", "", text, uri), is_partial=file.is_partial))


def _without(value: Any, encoded: list[str], later: set[str]) -> Any:
    """Some servers copy a file into their text or structured content as well, where no mask would see into it.

    The first files are looked for one by one. The `later` ones may be many, so each run of base64 is looked up in them.
    """
    if not encoded:
        return value
    if isinstance(value, dict):
        return {key: _without(entry, encoded, later) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without(entry, encoded, later) for entry in value]
    if isinstance(value, str) and len(value) >= SHORTEST_COPY:
        for copy in encoded:
            value = value.replace(copy, "[binary]")
        if later:
            value = _BASE64.sub(lambda run: "[binary]" if run[0] in later else run[0], value)
    return value
