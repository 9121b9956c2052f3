"""The branch in view as a document, for exports and for the readers of a shared chat.

It holds what was said and done. The instructions, requests, errors' details and a server's questions are left out.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from markdown_it import MarkdownIt

from chatapp.conversations import branches, steps
from chatapp.conversations.models import Attachment, Call, Conversation, Response, Turn
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal

Data = dict[str, Any]

_VIEWER = MarkdownIt("commonmark").enable("table")
_ACTIVE = re.compile(r"!\[|<[!?]|</?[A-Za-z][A-Za-z0-9-]*(?![^\s/>])")


def transcript(chat: Conversation) -> Data:
    turns = Turn.objects.whole().prefetch_related(
        "responses__items__attachments", "responses__calls__attachments", "responses__calls__decisions"
    )
    return {
        "version": 1,
        "id": chat.pk,
        "title": str(chat),
        "owner": chat.owner.username,
        "created_at": chat.created_at,
        "turns": [_turn(turn) for turn in turns.leading_to(chat.head)],
        "hidden_writes": branches.hidden_writes(chat.pk).count(),
    }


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


def _file(file: Attachment) -> Data:
    return {"id": file.pk, "name": file.name, "media_type": file.media_type, "size": file.size}


def _parts(response: Response, is_kept: bool) -> Iterator[Data]:
    """Of a response that broke off and was asked for again, only the calls count."""
    calls, items = {call.item_id: call for call in response.calls.all()}, response.items.all()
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
    votes = [vote for vote in call.decisions.all() if vote.revision == call.revision]
    return {
        "type": "call",
        "server": call.server_label,
        **{name: getattr(call, name) for name in ("id", "tool", "arguments", "state", "note", "reason", "result")},
        "approved_by": list(dict.fromkeys(vote.username for vote in votes if vote.approve)),
        "files": [_file(file) for file in call.attachments.all()],
    }


def download(chat: Conversation, kind: str) -> HttpResponse:
    if kind == "md":
        response = HttpResponse("\n\n".join(_markdown(transcript(chat))) + "\n", "text/markdown; charset=utf-8")
    elif kind == "json":
        text = json.dumps(transcript(chat), cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
        response = HttpResponse(text + "\n", "application/json")
    else:
        raise Refused(_("The format must be md or json."))
    name = slugify(chat.title, allow_unicode=True)[:60] or "chat"
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.{kind}") or ""
    return response


def _markdown(chat: Data) -> Iterator[str]:
    yield f"# {_plain(chat['title'])}"
    if note := of_hidden_writes(chat["hidden_writes"]):
        yield f"*{note}*"
    for turn in chat["turns"]:
        yield f"## {_plain(chat['owner'])}, {timezone.localtime(turn['created_at']):%Y-%m-%d %H:%M %Z}"
        yield from map(_named_file, turn["files"])
        if text := turn["text"]:
            yield _fenced(text) if "\n" in text else _plain(text)
        yield f"## {_plain(turn['model'] or _('Answer'))}"
        for part in turn["answer"]:
            yield from _written(part)
        if turn["state"] != Turn.State.DONE:
            yield "*" + _("This turn is %(state)s.") % turn + "*"


def _written(part: Data) -> Iterator[str]:
    match part["type"]:
        case "text":
            yield _inert(part["text"].strip())
            if part["citations"]:
                yield "\n".join(map(_cited, part["citations"]))
        case "file":
            yield _named_file(part)
        case "step":
            yield f"**{part['kind'].replace('_', ' ').capitalize()}**"
            yield from (_fenced(text) for text in (part["text"], part["output"]) if text)
        case "call":
            approvers = ", ".join(part["approved_by"])
            facts = [part["note"], part["reason"], approvers and _("Approved by %(names)s.") % {"names": approvers}]
            name, said = _plain(f"{part['server']} / {part['tool']}"), _plain(" ".join(filter(None, facts)))
            yield f"**{name}**: {part['state'].replace('_', ' ')}. {said}".strip()
            yield _fenced(reveal(json.dumps(part["arguments"], ensure_ascii=False, indent=2)), "json")
            if part["result"]:
                yield _fenced(part["result"])
            yield from map(_named_file, part["files"])


def _cited(link: Data) -> str:
    return f"- [{_plain(link['title'] or link['host'])}](<{iri_to_uri(link['url'])}>)"


def _named_file(file: Data) -> str:
    return _("File: %(name)s") % {"name": _plain(file["name"])}


def _plain(text: str) -> str:
    """One line that no viewer reads as markup."""
    return re.sub(r"[\\`*\[\]<&~|]|(?<![^\W_])_|^[#>+=-]", r"\\\g<0>", text.replace("\n", " ").strip())


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _inert(text: str) -> str:
    """An answer with HTML or an image outside its code goes as code, since a viewer would run or fetch that."""
    tokens = _VIEWER.parse(text)
    inner = [child for token in tokens for child in token.children or []]
    code = [token.content for token in tokens + inner if token.type in ("fence", "code_block", "code_inline")]
    if len(_ACTIVE.findall(text)) > len(_ACTIVE.findall("\0".join(code))):
        return _fenced(text, "markdown")
    # One that was cut off inside a block of code would swallow all that follows.
    last = _VIEWER.parse(f"{text}\n\nEnd")[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text
