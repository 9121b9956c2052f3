"""Keeping the HTML of finished answers. Drawing a long one takes a tenth of a second, and a page shows twenty."""

import hashlib
from collections import deque
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.db.models import QuerySet
from django.utils.translation import get_language

from chatapp import jobs
from chatapp.chats.history.models import Rendering
from chatapp.chats.models import Conversation
from chatapp.lib import locks, markdown, rows
from chatapp.lib.digest import fingerprint
from chatapp.lib.markdown import simple
from chatapp.lib.markdown.budget import Budget
from chatapp.lib.prepared import Prepared

SHORTEST = 2_000  # characters. A shorter text is drawn about as quickly as it is stored.
_LIBRARIES = ("comrak", "markdown-it-py", "linkify-it-py", "nh3", "pygments", "latex2mathml")
_REPLACE = "(conversation_id, digest) DO UPDATE SET renderer = excluded.renderer, html = excluded.html"
# Read now, since an upgrade can replace the files while this process goes on with the old code.
_CODE = fingerprint([file.read_text("utf-8") for file in sorted(Path(markdown.__file__).parent.glob("*.py"))])

_unsaved: deque[tuple[int, list[Rendering]]] = deque(maxlen=50)  # with the owner. What drops out is drawn again.


def html_of(chat: Conversation, texts: Iterable[str]) -> dict[str, str]:
    """For each of these texts of one chat. What is costly is drawn once, by the first page that shows it."""
    found, costly = {}, {}
    for text in set(texts):
        if (html := markdown.render(text) if len(text) < SHORTEST else simple.to_html(text)) is None:
            costly[hashlib.sha256(text.encode()).hexdigest()] = text
        else:
            found[text] = html
    if not costly:
        return found
    renderer = _renderer(get_language())
    kept = dict(_kept(chat, renderer, list(costly)))
    budgets = {digest: Budget() for digest in costly if digest not in kept}
    drawn = {digest: markdown.render_part(costly[digest], budget) for digest, budget in budgets.items()}
    if sound := {digest: html for digest, html in drawn.items() if not budgets[digest].highlighter.has_failed}:
        _keep_soon(chat, renderer, sound)
    return found | {costly[digest]: html for digest, html in (kept | drawn).items()}


@cache
def _renderer(language: str) -> str:
    """Changes with our code and the libraries, so that a mended renderer or cleaner holds for old answers too."""
    return fingerprint([language, _CODE, list(map(version, _LIBRARIES))])


@Prepared
def _kept(chat: Conversation, renderer: str, digests: list[str]) -> QuerySet[Rendering, tuple[str, str]]:
    kept = Rendering.objects.filter(conversation=chat, renderer=renderer, digest__in=digests)
    return kept.values_list("digest", "html")


def _keep_soon(chat: Conversation, renderer: str, drawn: dict[str, str]) -> None:
    """A reader never waits for a writer, or for room on the disk."""
    new = [Rendering(conversation_id=chat.pk, digest=key, renderer=renderer, html=drawn[key]) for key in drawn]
    _unsaved.append((chat.owner_id, new))
    jobs.submit("keep_html")


def keep() -> None:
    """A job, in the process that drew them."""
    while _unsaved:
        owner_id, new = _unsaved.popleft()
        with locks.transaction():
            locks.requester(owner_id)
            if Conversation.objects.filter(pk=new[0].conversation_id).exists():
                rows.insert_all(new, on_conflict=_REPLACE)
