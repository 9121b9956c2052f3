"""Storing requests so that what they share is kept once, and reading them back.

A replayed request repeats the whole chat, and even a list of references to its items would grow with the square of
the chat's length. So a list is a tree of pieces. Where a sublist ends depends on its content and not on its position,
so adding to a list, or dropping its start, changes only the pieces along that edge.
"""

import hashlib
import json
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from chatapp.chats.traces.models import Exchange, Piece
from chatapp.lib import pretty, rows
from chatapp.lib.data import as_object
from chatapp.lib.prepared import LONGEST_LIST, Prepared
from chatapp.lib.scrub import MASK

LONGEST_SUBLIST = 32
FILE = "[file contents]"  # stands for a file in a stored request
WITHHELD = "Sayso approved this call in the request that it sent. A copy approves nothing."

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def store(conversation_id: UUID, body: dict[str, Any]) -> list[tuple[str, str]]:
    """Returns what `load` takes."""
    pieces: dict[str, tuple[bool, str]] = {}

    def piece(value: Any, *, is_list: bool = False) -> str:
        text = _compact(value)
        digest = hashlib.sha256(f"{is_list}{text}".encode()).hexdigest()[:32]
        pieces[digest] = (is_list, text)
        return digest

    def tree(entries: list[Any]) -> str:
        digests = [piece(entry) for entry in entries]
        while len(sublists := _split(digests)) > 1:
            digests = [piece(sublist, is_list=True) for sublist in sublists]
        return piece(digests, is_list=True)

    outline = [(key, tree(value) if isinstance(value, list) else piece(value)) for key, value in body.items()]
    known = {digest for batch in _batches(list(pieces)) for digest in _known(conversation_id, batch)}
    new = [
        Piece(conversation_id=conversation_id, digest=digest, is_list=is_list, text=text)
        for digest, (is_list, text) in pieces.items()
        if digest not in known
    ]
    rows.insert_all(new)
    return outline


@Prepared
def _known(conversation_id: UUID, digests: list[str]) -> QuerySet[Piece, str]:
    return Piece.objects.filter(conversation=conversation_id, digest__in=digests).values_list("digest", flat=True)


def _split(digests: list[str]) -> list[list[str]]:
    sublists: list[list[str]] = [[]]
    for digest in digests:
        last = sublists[-1]
        # One digest in eight ends a sublist. One of at least two entries makes each level shorter than the one below.
        if len(last) == LONGEST_SUBLIST or (len(last) > 1 and last[-1][0] in "01"):
            sublists.append([])
        sublists[-1].append(digest)
    return sublists


def load(conversation_id: UUID, outline: list[tuple[str, str]]) -> dict[str, Any]:
    pieces: dict[str, Piece] = {}
    of_chat, wanted = Piece.objects.filter(conversation=conversation_id), {digest for _, digest in outline}
    while wanted:
        level = {piece.digest: piece for batch in _batches(list(wanted)) for piece in of_chat.filter(digest__in=batch)}
        pieces |= level
        wanted = {part for piece in level.values() if piece.is_list for part in json.loads(piece.text)} - set(pieces)

    def entries(digest: str) -> list[Any]:
        value = json.loads(pieces[digest].text)
        return [entry for part in value for entry in entries(part)] if pieces[digest].is_list else [value]

    return {key: entries(digest) if pieces[digest].is_list else entries(digest)[0] for key, digest in outline}


def _batches(digests: list[str]) -> list[list[str]]:
    return [digests[start : start + LONGEST_LIST] for start in range(0, len(digests), LONGEST_LIST)]


@dataclass(frozen=True)
class SentRequest:
    """A stored request, to read or to send again from a shell. In this form it lets no hosted tool run."""

    exchange: Exchange

    @cached_property
    def body(self) -> dict[str, Any]:
        """Only the gate sends an approval, so each is turned into a refusal here, whenever it was stored."""
        body = dict(self._as_sent)
        if isinstance(body.get("input"), list):
            body["input"] = [_withheld(item) for item in body["input"]]
        if self.lacks_servers:
            body["tools"] = [tool for tool in body["tools"] if tool["type"] != "mcp"]
        return body

    @cached_property
    def _as_sent(self) -> dict[str, Any]:
        return load(self.exchange.turn.conversation_id, self.exchange.body)

    @property
    def lacks_approvals(self) -> bool:
        return self.body.get("input") != self._as_sent.get("input")

    @cached_property
    def lacks_servers(self) -> bool:
        """A provider that has run a tool without approval would do so again for a copy that names the server."""
        if not any(tool["type"] == "mcp" for tool in self._as_sent.get("tools", [])):
            return False
        turn = self.exchange.turn
        if turn.model and turn.model.provider.ran_unasked_at:
            return True
        return any(call.ran_unasked for call in turn.calls.all())

    @cached_property
    def json(self) -> str:
        return pretty.dumps(self.body)

    @property
    def has_gaps(self) -> bool:
        return MASK in self.json or FILE in self.json

    @property
    def curl(self) -> str:
        """The body is in ASCII, so it holds no control character for a terminal to act on.

        A here-document has no limit on its length, as an argument has. With its end mark quoted the shell expands
        nothing in it, and no line of JSON can equal the mark.
        """
        lines = [f"curl --no-buffer --globoff --url {shlex.quote(self.exchange.url)}"]
        for name, value in self.exchange.headers:
            is_key = name == "Authorization"
            lines.append('-H "Authorization: Bearer $API_KEY"' if is_key else f"-H {shlex.quote(f'{name}: {value}')}")
        command = " \\\n  ".join([*lines, "--data-binary @- <<'JSON'"])
        return f"{command}\n{pretty.dumps(self.body, ensure_ascii=True)}\nJSON\n"


def _withheld(item: Any) -> Any:
    if as_object(item).get("type") == "mcp_approval_response" and item.get("approve"):
        return {**item, "approve": False, "reason": WITHHELD}
    return item
