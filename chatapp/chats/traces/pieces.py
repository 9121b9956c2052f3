"""Storing requests so that what they share is kept once.

A replayed request repeats the whole chat, and even a list of references to its items would grow with the square of
the chat's length. So a list is a tree of pieces. Where a sublist ends depends on its content and not on its position,
so adding to a list, or dropping its start, changes only the pieces along that edge.
"""

import hashlib
import json
from typing import Any
from uuid import UUID

from chatapp.chats.traces.models import Piece

LONGEST_SUBLIST = 32
BATCH = 500


def store(conversation_id: UUID, body: dict[str, Any]) -> list[tuple[str, str]]:
    """Returns what `load` takes."""
    pieces: dict[str, Piece] = {}

    def piece(value: Any, *, is_list: bool = False) -> str:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        digest = hashlib.sha256(f"{is_list}{text}".encode()).hexdigest()[:32]
        pieces[digest] = Piece(conversation_id=conversation_id, digest=digest, is_list=is_list, text=text)
        return digest

    def tree(entries: list[Any]) -> str:
        digests = [piece(entry) for entry in entries]
        while len(sublists := _split(digests)) > 1:
            digests = [piece(sublist, is_list=True) for sublist in sublists]
        return piece(digests, is_list=True)

    outline = [(key, tree(value) if isinstance(value, list) else piece(value)) for key, value in body.items()]
    known = {
        digest for batch in _find(conversation_id, list(pieces)) for digest in batch.values_list("digest", flat=True)
    }
    Piece.objects.bulk_create(piece for digest, piece in pieces.items() if digest not in known)
    return outline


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
    wanted = {digest for _, digest in outline}
    while wanted:
        level = {piece.digest: piece for batch in _find(conversation_id, list(wanted)) for piece in batch}
        pieces |= level
        wanted = {part for piece in level.values() if piece.is_list for part in json.loads(piece.text)} - set(pieces)

    def entries(digest: str) -> list[Any]:
        value = json.loads(pieces[digest].text)
        return [entry for part in value for entry in entries(part)] if pieces[digest].is_list else [value]

    return {key: entries(digest) if pieces[digest].is_list else entries(digest)[0] for key, digest in outline}


def _find(conversation_id: UUID, digests: list[str]) -> list[Any]:
    of_chat = Piece.objects.filter(conversation=conversation_id)
    return [of_chat.filter(digest__in=digests[start : start + BATCH]) for start in range(0, len(digests), BATCH)]
