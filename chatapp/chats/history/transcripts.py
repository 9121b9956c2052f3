"""The branch in view as a document, for exports and for the readers of a shared chat.

It holds what was said and done. The instructions, requests, errors' details and a server's questions are left out.
"""

import re
from collections.abc import Generator, Iterator
from dataclasses import asdict
from datetime import tzinfo
from functools import partial

from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from markdown_it import MarkdownIt

from chatapp.calls.models import Call
from chatapp.chats import branches, steps
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.files.models import StoredFile
from chatapp.lib import exports, pretty
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.markdown import budget
from chatapp.lib.text import fenced, reveal

TURNS_AT_A_TIME = 50
_VIEWER = MarkdownIt("commonmark").enable("table").use(budget.plugin)
_ACTIVE = re.compile(r"!\[|<[!?]|(?!(?i:<br ?/?>))</?[A-Za-z][A-Za-z0-9-]*(?![^\s/>])")


def transcript(chat: Conversation) -> Data:
    return {**_about(chat), "turns": list(_turns_of(chat))}


def _about(chat: Conversation) -> Data:
    return {
        "version": 1,
        "id": chat.pk,
        "title": str(chat),
        "owner": chat.owner.username,
        "created_at": chat.created_at,
        "hidden_writes": branches.hidden_writes(chat.pk).count(),
    }


def _turns_of(chat: Conversation) -> Iterator[Data]:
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
        "kept_waiting": call.proposal.is_kept,
    }


def download(chat: Conversation, kind: str) -> StreamingHttpResponse:
    """As JSON, or as Markdown that a viewer can show without running or fetching anything."""
    name = slugify(chat.title, allow_unicode=True)[:60] or "chat"
    if kind == "md":
        blocks = _markdown({**_about(chat), "turns": _turns_of(chat)}, timezone.get_current_timezone())
        lines = ("\n" * bool(at) + f"{block}\n" for at, block in enumerate(blocks))
        return exports.attachment(f"{name}.md", "text/markdown; charset=utf-8", lines)
    if kind == "json":
        return exports.attachment(f"{name}.json", "application/json", _json(_about(chat), _turns_of(chat)))
    raise Refused(_("The format must be md or json."))


def _json(head: Data, turns: Iterator[Data]) -> Generator[str, None, None]:
    encode = partial(pretty.dumps, default=DjangoJSONEncoder().default)
    yield encode(head).removesuffix("\n}") + ',\n  "turns": ['
    for at, turn in enumerate(turns):
        yield "," * bool(at) + f"\n{encode(turn)}".replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def _markdown(chat: Data, zone: tzinfo) -> Iterator[str]:
    yield f"# {_plain(chat['title'])}"
    if note := of_hidden_writes(chat["hidden_writes"]):
        yield f"*{note}*"
    for turn in chat["turns"]:
        yield f"## {_plain(chat['owner'])}, {timezone.localtime(turn['created_at'], zone):%Y-%m-%d %H:%M %Z}"
        yield from map(_named_file, turn["files"])
        if text := turn["text"]:
            yield fenced(text) if "\n" in text else _plain(text)
        yield f"## {_plain(turn['model'] or _('Answer'))}"
        for part in turn["answer"]:
            yield from _written(part)
        if turn["state"] != Turn.State.DONE:
            yield "*" + _("This turn is %(state)s.") % turn + "*"


def _written(part: Data) -> Iterator[str]:
    match part["type"]:
        case "text":
            yield _inert(part["text"].strip())
            links = [(_plain(link["title"] or link["host"]), iri_to_uri(link["url"])) for link in part["citations"]]
            if links:
                yield "\n".join(f"- [{title}](<{url}>)" for title, url in links)
        case "file":
            yield _named_file(part)
        case "step":
            yield f"**{part['kind'].replace('_', ' ').capitalize()}**"
            yield from (fenced(text) for text in (part["text"], part["output"]) if text)
        case "call":
            approvers = ", ".join(part["approved_by"])
            facts = [part["note"], part["reason"], approvers and _("Approved by %(names)s.") % {"names": approvers}]
            if part["kept_waiting"]:
                facts.append(_("This call was kept waiting while the chat went on."))
            name, said = _plain(f"{part['server']} / {part['tool']}"), _plain(" ".join(filter(None, facts)))
            yield f"**{name}**: {part['state'].replace('_', ' ')}. {said}".strip()
            yield fenced(reveal(pretty.dumps(part["arguments"])), "json")
            if part["result"]:
                yield fenced(part["result"])
            yield from map(_named_file, part["files"])


def _named_file(file: Data) -> str:
    return _("File: %(name)s") % {"name": _plain(file["name"])}


def _plain(text: str) -> str:
    """One line that no viewer reads as markup."""
    return re.sub(r"[\\`*\[\]<&~|]|(?<![^\W_])_|^[#>+=-]", r"\\\g<0>", text.replace("\n", " ").strip())


def _inert(text: str) -> str:
    """An answer with HTML or an image outside its code goes as code, since a viewer would run or fetch that."""
    try:
        tokens, last = _VIEWER.parse(text), _VIEWER.parse(f"{text}\n\nEnd")[-1]
    except budget.TooCostly:
        return fenced(text, "markdown")
    inner = [child for token in tokens for child in token.children or []]
    code = [token.content for token in tokens + inner if token.type in ("fence", "code_block", "code_inline")]
    if len(_ACTIVE.findall(text)) > len(_ACTIVE.findall("\0".join(code))):
        return fenced(text, "markdown")
    # One that was cut off inside a block of code would swallow all that follows.
    return f"{text}\n{last.markup}" if last.type == "fence" else text
