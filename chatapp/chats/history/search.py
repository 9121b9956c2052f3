"""Finding chats by their words, and showing where the words are."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.history import fulltext, indexing, words
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Conversation, Turn
from chatapp.chats.models.chats import ConversationQuerySet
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


@dataclass(frozen=True)
class Match:
    turn: Turn
    spellings: list[str]  # the words that were sought, as that turn writes them


def _tidy(query: str) -> str:
    return tidy(query, _("The search"), LONGEST_QUERY)


def find_match(chat: Conversation, query: str) -> Match | None:
    """The first of the turns that have the most of these words."""
    terms = words.sought_by(_tidy(query))
    if not terms:
        return None
    best, most = None, 0
    for turn, said in indexing.said_in(chat):
        text = unicodedata.normalize("NFC", said)
        folded = words.fold(text)
        count = sum(term.is_in(folded) for term in terms)
        if count > most:
            best, most = (turn, text), count
        if most == len(terms):
            break
    if not best:
        return None
    turn, text = best
    spellings = {text[start:end] for term in terms for start, end in words.find([term], text, most=20)}
    return Match(turn, sorted(spellings))


class Search:
    def __init__(self, user: User, query: str, *, own: bool = True, shared: bool = False) -> None:
        """`own` and `shared` say whether it looks in the person's chats, and in those that are shared with them."""
        self.query = _tidy(query)
        self._user, self._terms = user, words.sought_by(self.query)
        self._passages: dict[UUID, int] = {}  # each chat that was found, with the passage for its snippet
        self.is_capped = False
        if self._terms and own:
            self._look_in_own()
        if self._terms and shared:
            theirs = Conversation.objects.shared_with(user)
            indexing.catch_up(theirs)
            self._look_word_by_word(Passage.objects.filter(conversation__in=theirs))

    def _look_in_own(self) -> None:
        indexing.catch_up(Conversation.objects.filter(owner=self._user))
        if len(self._terms) > 1:
            long_chats = Passage.objects.filter(conversation__owner=self._user, position=1).values("conversation")
            self._look_word_by_word(Passage.objects.filter(conversation__in=long_chats))
        ids = fulltext.matches(self._user.pk, self._terms, MOST_MATCHES)
        self._passages |= Passage.objects.filter(pk__in=ids).order_by("-position").values_list("conversation", "pk")
        self.is_capped |= len(ids) == MOST_MATCHES

    def _look_word_by_word(self, among: QuerySet[Passage]) -> None:
        """Finds the chats that have each word in any of their passages."""
        rows = among.order_by("-conversation__updated_at", "position")
        passages = list(rows.values_list("pk", "conversation", "conversation__owner"))
        counts: Counter[int] = Counter()
        for term in self._terms:
            if not passages:
                return
            ids = set(fulltext.holding({owner for _, _, owner in passages}, term))
            chats = {chat for pk, chat, _ in passages if pk in ids}
            passages = [row for row in passages if row[1] in chats]
            counts.update(ids)
        best: dict[UUID, int] = {}
        for pk, chat, _owner in passages:
            if chat not in best or counts[pk] > counts[best[chat]]:
                best[chat] = pk
        self._passages |= islice(best.items(), MOST_MATCHES)
        self.is_capped |= len(best) > MOST_MATCHES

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
