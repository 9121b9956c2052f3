"""Keeping the HTML of finished answers. Drawing a long one takes a tenth of a second, and a page shows twenty."""

import hashlib
import logging
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils.translation import get_language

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

logger = logging.getLogger(__name__)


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
        _keep(chat, renderer, sound)
    return found | {costly[digest]: html for digest, html in (kept | drawn).items()}


@cache
def _renderer(language: str) -> str:
    """Changes with all that could change the HTML, so that a mended renderer or cleaner holds for old answers too."""
    code = [file.read_text("utf-8") for file in sorted(Path(markdown.__file__).parent.glob("*.py"))]
    return fingerprint([language, code, list(map(version, _LIBRARIES))])


@Prepared
def _kept(chat: Conversation, renderer: str, digests: list[str]) -> QuerySet[Rendering, tuple[str, str]]:
    kept = Rendering.objects.filter(conversation=chat, renderer=renderer, digest__in=digests)
    return kept.values_list("digest", "html")


def _keep(chat: Conversation, renderer: str, drawn: dict[str, str]) -> None:
    new = [Rendering(conversation=chat, digest=key, renderer=renderer, html=drawn[key]) for key in drawn]
    try:
        with locks.transaction():
            locks.requester(chat.owner_id)
            if Conversation.objects.filter(pk=chat.pk).exists():
                rows.insert_all(new, on_conflict=_REPLACE)
    except DatabaseError as error:  # A full disk must not keep anyone from reading.
        logger.warning("chat=%s could not keep its HTML: %s", chat.pk, error)
