"""Files and results, as a page shows them."""

import re
from dataclasses import dataclass

from django import template

from chatapp.calls.models import Call
from chatapp.chats import attachments
from chatapp.files.models import StoredFile
from chatapp.lib import encodings

register = template.Library()


@dataclass(frozen=True)
class Block:
    text: str = ""
    name: str = ""
    uri: str = ""
    is_whole: bool = False  # it stands for all of a result that was shortened
    file: StoredFile | None = None
    is_lost: bool = False

    @property
    def is_web_link(self) -> bool:
        return bool(re.fullmatch(r"(?i)https?://[^\s/\\]\S*", self.uri))


@dataclass(frozen=True)
class Result:
    blocks: list[Block]

    @property
    def files(self) -> list[StoredFile]:
        """Those that a folded call still shows."""
        files = [block.file for block in self.blocks if block.file]
        return [file for file in files if file.is_office or not file.is_text]

    @property
    def whole(self) -> Block | None:
        return next((block for block in self.blocks if block.is_whole), None)


@register.simple_tag
def upload_limits() -> dict[str, int]:
    return {
        "files": attachments.MOST_PER_MESSAGE,
        "bytes": attachments.LARGEST,
        "megabytes": attachments.LARGEST // 10**6,
    }


@register.simple_tag
def encodings_for(file: StoredFile) -> dict[str, object]:
    """The usual encodings by their labels, and the file's own."""
    choices: dict[str, object] = dict(encodings.CHOICES)
    choices.setdefault(file.encoding, file.encoding)
    return choices


@register.simple_tag
def result_of(call: Call) -> Result:
    if not call.parts:
        return Result([Block(call.result)] if call.result else [])
    stored = call.attachments.all() if any(part.get("file") for part in call.parts) else []
    files = {str(file.pk): file for file in stored}
    return Result(
        [
            Block(**{**part, "file": files.get(part.get("file"))}, is_lost="file" in part and part["file"] not in files)
            for part in call.parts
        ]
    )
