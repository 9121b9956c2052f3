"""The branch in view as a document, for exports and for the readers of a shared chat.

It holds what was said and done. The instructions, requests, errors' details and a server's questions are left out.
"""

from collections.abc import Iterator
from dataclasses import asdict

from django.utils.translation import ngettext

from chatapp.calls.models import Call
from chatapp.chats import branches, steps
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.files.models import StoredFile
from chatapp.lib.data import Data

TURNS_AT_A_TIME = 50


def transcript(chat: Conversation) -> Data:
    return {**about(chat), "turns": list(turns_of(chat))}


def about(chat: Conversation) -> Data:
    return {
        "version": 1,
        "id": chat.pk,
        "title": str(chat),
        "owner": chat.owner.username,
        "created_at": chat.created_at,
        "hidden_writes": branches.hidden_writes(chat.pk).count(),
    }


def turns_of(chat: Conversation) -> Iterator[Data]:
    branch = [turn.pk for turn in Turn.objects.only("parent").leading_to(chat.head)]
    turns = Turn.objects.whole().prefetch_related(
        "responses__items__attachments",
        "responses__proposals__call__attachments",
        "responses__proposals__call__decisions",
    )
    for start in range(0, len(branch), TURNS_AT_A_TIME):
        yield from map(_turn, turns.filter(pk__in=branch[start : start + TURNS_AT_A_TIME]).order_by("depth"))


def of_hidden_writes(count: int) -> str:
    words = ngettext(
        "%(count)d call ran, or may have, in another version of this chat that is not shown.",
        "%(count)d calls ran, or may have, in other versions of this chat that are not shown.",
        count,
    )
    return words % {"count": count} if count else ""


def _turn(turn: Turn) -> Data:
    kept = turn.kept_responses
    return {
        "id": turn.pk,
        "created_at": turn.created_at,
        "model": str(turn.model) if turn.model else None,
        "state": turn.state,
        "text": turn.text,
        "files": [_file(file) for file in turn.attachments.all()],
        "answer": [part for response in turn.responses.all() for part in _parts(response, response in kept)],
    }


def _file(file: StoredFile) -> Data:
    return {"id": file.pk, "name": file.name, "media_type": file.media_type, "size": file.size}


def _parts(response: Response, is_kept: bool) -> Iterator[Data]:
    """Of a response that broke off and was asked for again, only the calls count."""
    calls, items = {call.proposal.item_id: call for call in response.calls}, response.items.all()
    is_whole = response.state == Response.State.COMPLETE and any(item.text for item in items)
    if is_kept and not is_whole and response.text:
        yield {"type": "text", "text": response.text, "citations": []}
    for item in items:
        if call := calls.get(item.pk):
            yield _call(call)
        elif is_whole and item.text:
            yield {"type": "text", "text": item.text, "citations": list(map(asdict, steps.citations(item.data)))}
        elif is_kept and (step := steps.step_of(item.data)):
            yield {"type": "step", "kind": step.kind, "text": step.text, "output": step.output}
        yield from ({"type": "file", **_file(file)} for file in item.attachments.all())


def _call(call: Call) -> Data:
    return {
        "type": "call",
        "server": call.server_label,
        **{name: getattr(call, name) for name in ("id", "tool", "arguments", "state", "note", "reason")},
        "result": call.result if call.has_result else "",
        "approved_by": call.approvers,
        "files": [_file(file) for file in call.attachments.all()],
    }
