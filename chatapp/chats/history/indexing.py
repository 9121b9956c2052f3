"""Keeping passages equal to chats. A change marks its chat, for the sweep or its owner's next search to read."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

from django.db.models import F, QuerySet

from chatapp import jobs
from chatapp.chats.history import fulltext, words
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Attachment, Conversation, Response, Turn
from chatapp.chats.models.chats import ConversationQuerySet
from chatapp.chats.models.turns import branch_to, kept, turns_of
from chatapp.lib import locks, markdown, rows
from chatapp.lib.prepared import Prepared

PASSAGE = 20_000
OVERLAP = 200  # so that a cut splits no word or phrase
AT_A_TIME = 200


def index_chats() -> None:
    """A chat whose answer is still coming would have to be read again."""
    catch_up(Conversation.objects.exclude(head__state=Turn.State.RUNNING))


def catch_up(chats: ConversationQuerySet) -> int:
    """Oldest first, which makes the order of the passages that of the chats."""
    behind = list(chats.unindexed().order_by("unindexed_at")[:AT_A_TIME])
    jobs.do_each(_index, behind)
    return len(behind)


def rebuild() -> int:
    """Make every passage and the index again from the chats. Returns how many chats there are."""
    with locks.policy():
        fulltext.reinstall()
        Passage.objects.all().delete()
        count = Conversation.objects.update(unindexed_at=F("updated_at"))
    while catch_up(Conversation.objects.all()) == AT_A_TIME:
        pass
    return count


def _index(chat: Conversation) -> None:
    """Only the passages that changed are written, but the whole chat is read, so the work grows with its turns."""
    said = " ".join(text for _, text in said_in(chat))
    whole = unicodedata.normalize("NFC", chat.title + "\n" + " ".join(said.split()))
    texts = [whole[start : start + PASSAGE + OVERLAP] for start in range(0, len(whole), PASSAGE)]
    held = dict(_passages(chat))
    changed = [
        Passage(conversation=chat, position=at, text=text, terms=fulltext.stored(chat.owner_id, words.terms_in(text)))
        for at, text in enumerate(texts)
        if held.get(at) != text
    ]
    with locks.transaction():
        locks.requester(chat.owner_id)
        # If it has changed or gone since it was read, this is not the text to keep.
        if rows.update(Conversation, {"pk": chat.pk, "unindexed_at": chat.unindexed_at}, unindexed_at=None):
            for at, text in held.items():
                if texts[at : at + 1] != [text]:
                    rows.delete(Passage, conversation=chat.pk, position=at)
            rows.insert_all(changed)


def said_in(chat: Conversation) -> Iterator[tuple[Turn, str]]:
    """Each turn in view, with the text that search reads of it."""
    files, answers = defaultdict(list), defaultdict(list)
    for turn_id, name in _file_names(chat):
        files[turn_id].append(name)
    for response in _answers(chat):
        answers[response.turn_id].append(response)
    for turn in branch_to(chat.head_id, turns_of(chat.pk)):
        said = [markdown.as_text(each.text) for each in kept(answers[turn.pk])]
        yield turn, " ".join([*files[turn.pk], turn.text, *said])


@Prepared
def _file_names(chat: Conversation) -> QuerySet[Attachment, tuple[UUID | None, str]]:
    return Attachment.objects.filter(conversation=chat).values_list("turn", "name")


@Prepared
def _answers(chat: Conversation) -> QuerySet[Response]:
    return Response.objects.filter(turn__conversation=chat, turn__hidden_at=None).only("turn", "state", "text")


@Prepared
def _passages(chat: Conversation) -> QuerySet[Passage, tuple[int, str]]:
    return Passage.objects.filter(conversation=chat).values_list("position", "text")
