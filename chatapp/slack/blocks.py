"""Messages in Slack's Block Kit. All text is plain and escaped, so nothing in it is a mention, a link or an emoji."""

import html
import json
from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from chatapp.lib.origin import link_to
from chatapp.lib.text import needs_quotes
from chatapp.notifications.actions import News
from chatapp.slack.buttons import APPROVE, DENY, OPEN, Ticket

Content = dict[str, Any]  # a message's `text` and `blocks`

LONGEST_HEADER = 150
LONGEST_PIECE = 600  # Escaping makes a character at most five, and a section holds 3,000.
MOST_PIECES = 20  # of the words, and of the arguments, which never need more than ten. A message holds 50 blocks.


def message(news: News, *, with_arguments: bool, hint: str = "", buttons: Iterable[Content] = ()) -> Content:
    words, _gap, arguments = news.text.partition("\n\n")
    title = escape(news.title)
    blocks: list[Content]
    blocks = [{"type": "header", "text": _plain(title)}] if len(title) <= LONGEST_HEADER else _sections(news.title)
    blocks += _sections(words)
    if with_arguments and arguments:
        arguments = _with_quotes(arguments, news.data.get("arguments", {}))
        blocks += [{"type": "divider"}, *_sections(arguments)]  # The line keeps them from passing for our words.
    link = _button(OPEN, _("Open in Sayso"), url=link_to(news.path))
    blocks.append({"type": "actions", "elements": [*buttons, link]})
    if hint:
        blocks.append({"type": "context", "elements": [_plain(escape(hint))]})
    # Slack reads `text` as markup, so it gets only the title's start, which is ours. A phone shows it.
    return {
        "text": escape(news.title.partition(": ")[0] if "call" in news.data else _("A notice from Sayso")),
        "blocks": blocks,
    }


def reply(words: str) -> Content:
    return {"text": _("An answer from Sayso"), "blocks": _sections(words)}


def approve(ticket: Ticket) -> Content:
    return _button(APPROVE, _("Approve"), value=str(ticket), style="primary")


def deny(ticket: Ticket) -> Content:
    return _button(DENY, _("Deny"), value=str(ticket), style="danger")


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def _with_quotes(lines: str, arguments: dict[str, Any]) -> str:
    """A notice writes false and "false" alike. Whoever approves from it must be able to tell them apart."""
    quoted = {
        f"  {name}: {value}": f"  {name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
        if isinstance(value, str) and (needs_quotes(value) or value[0] + value[-1] in ('""', "[]", "{}"))
    }
    return "\n".join(quoted.get(line, line) for line in lines.split("\n"))


def _sections(text: str) -> list[Content]:
    """As few as hold it. Only a line that is longer than a piece is broken."""
    pieces: list[str] = []
    for line in text.split("\n"):
        if pieces and len(pieces[-1]) + len(line) < LONGEST_PIECE:
            pieces[-1] += f"\n{line}"
        else:
            pieces += [line[start : start + LONGEST_PIECE] for start in range(0, len(line), LONGEST_PIECE)]
    if len(pieces) > MOST_PIECES:
        pieces[MOST_PIECES - 1 :] = ["…"]
    return [{"type": "section", "text": _plain(escape(piece))} for piece in pieces]


def _button(action: str, label: str, **fields: str) -> Content:
    return {"type": "button", "action_id": action, "text": _plain(label), **fields}


def _plain(text: str) -> Content:
    return {"type": "plain_text", "text": text, "emoji": False}
