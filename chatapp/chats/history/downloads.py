"""A transcript as a file: JSON, or Markdown that a viewer can show without running or fetching anything."""

import re
from collections.abc import Generator, Iterator
from datetime import tzinfo
from functools import partial

from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.text import slugify
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from chatapp.chats.history.transcripts import about, of_hidden_writes, turns_of
from chatapp.chats.models import Conversation, Turn
from chatapp.lib import exports, pretty
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.markdown import budget
from chatapp.lib.text import fenced, reveal

_VIEWER = MarkdownIt("commonmark").enable("table").use(budget.plugin)
_ACTIVE = re.compile(r"!\[|<[!?]|(?!(?i:<br ?/?>))</?[A-Za-z][A-Za-z0-9-]*(?![^\s/>])")


def download(chat: Conversation, kind: str) -> StreamingHttpResponse:
    name = slugify(chat.title, allow_unicode=True)[:60] or "chat"
    if kind == "md":
        blocks = _markdown({**about(chat), "turns": turns_of(chat)}, timezone.get_current_timezone())
        lines = ("\n" * bool(at) + f"{block}\n" for at, block in enumerate(blocks))
        return exports.attachment(f"{name}.md", "text/markdown; charset=utf-8", lines)
    if kind == "json":
        return exports.attachment(f"{name}.json", "application/json", _json(about(chat), turns_of(chat)))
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
            if part["citations"]:
                yield "\n".join(map(_cited, part["citations"]))
        case "file":
            yield _named_file(part)
        case "step":
            yield f"**{part['kind'].replace('_', ' ').capitalize()}**"
            yield from (fenced(text) for text in (part["text"], part["output"]) if text)
        case "call":
            approvers = ", ".join(part["approved_by"])
            facts = [part["note"], part["reason"], approvers and _("Approved by %(names)s.") % {"names": approvers}]
            name, said = _plain(f"{part['server']} / {part['tool']}"), _plain(" ".join(filter(None, facts)))
            yield f"**{name}**: {part['state'].replace('_', ' ')}. {said}".strip()
            yield fenced(reveal(pretty.dumps(part["arguments"])), "json")
            if part["result"]:
                yield fenced(part["result"])
            yield from map(_named_file, part["files"])


def _cited(link: Data) -> str:
    return f"- [{_plain(link['title'] or link['host'])}](<{iri_to_uri(link['url'])}>)"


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
