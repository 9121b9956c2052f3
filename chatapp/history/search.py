"""Finding a person's chats by their words, and showing where the words are."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.conversations.models import Conversation
from chatapp.conversations.models.chats import ConversationQuerySet
from chatapp.history import fulltext, indexing, words
from chatapp.history.models import Passage
from chatapp.lib.text import tidy

LONGEST_QUERY = 200
MOST_MATCHES = 500
BEFORE, LENGTH = 30, 150  # of a snippet

Pieces = list[tuple[str, bool]]  # text, and whether it is a match


@dataclass(frozen=True)
class Hit:
    chat: Conversation
    title: Pieces
    snippet: Pieces


class Search:
    def __init__(self, user: User, query: str) -> None:
        self.query = tidy(query, _("The search"), LONGEST_QUERY)
        self._user, self._terms = user, words.sought_by(self.query)
        self._passages: dict[object, int] = {}
        self.is_capped = False
        if self._terms:
            indexing.catch_up(Conversation.objects.filter(owner=user))
            ids = fulltext.matches(user.pk, self._terms, MOST_MATCHES)
            self._passages = dict(Passage.objects.filter(pk__in=ids).order_by("pk").values_list("conversation", "pk"))
            self.is_capped = len(ids) == MOST_MATCHES

    def chats(self) -> ConversationQuerySet:
        """Newest first. With no query, all of the person's chats."""
        if not self.query:
            return Conversation.objects.visible_to(self._user)
        # By key alone. Given the owner too, a database may walk all of their chats to save itself the sorting.
        return Conversation.objects.filter(pk__in=list(self._passages)).select_related("head", "model__provider")

    def hits(self, chats: list[Conversation]) -> list[Hit]:
        found = Passage.objects.filter(pk__in=[self._passages.get(chat.pk, 0) for chat in chats]).defer("terms")
        texts = {each.conversation_id: each.text.rpartition("\n")[2] for each in found}
        return [Hit(chat, self._marked(str(chat)), self._snippet(texts.get(chat.pk, ""))) for chat in chats]

    def _marked(self, text: str) -> Pieces:
        pieces, at = [], 0
        for start, end in words.find(self._terms, text, most=20) if self._terms else []:
            pieces += [(text[at:start], False), (text[start:end], True)]
            at = end
        return [piece for piece in [*pieces, (text[at:], False)] if piece[0]]

    def _snippet(self, text: str) -> Pieces:
        if not text:
            return []
        first = next(iter(words.find(self._terms, text, most=1)), (0, 0))[0]
        start = 0 if first <= BEFORE else text.find(" ", first - BEFORE, first) + 1 or first - BEFORE // 2
        return self._marked("…" * bool(start) + text[start : start + LENGTH] + "…" * (start + LENGTH < len(text)))
