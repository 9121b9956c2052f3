"""Keeping passages equal to chats. A change marks its chat, for the sweep or its owner's next search to read."""

import unicodedata
from collections.abc import Iterator

from django.db.models import F, Prefetch

from chatapp import jobs
from chatapp.chats.history import fulltext, words
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Attachment, Conversation, Response, Turn
from chatapp.chats.models.chats import ConversationQuerySet
from chatapp.lib import locks, markdown

PASSAGE = 20_000
OVERLAP = 200  # so that a cut splits no word or phrase
AT_A_TIME = 200


def index_chats() -> None:
    """A chat whose answer is still coming would have to be read again."""
    catch_up(Conversation.objects.exclude(head__state=Turn.State.RUNNING))


def catch_up(chats: ConversationQuerySet) -> int:
    """Oldest first, which makes the order of the passages that of the chats."""
    behind = list(chats.unindexed().select_related("head").order_by("unindexed_at")[:AT_A_TIME])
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
    said = " ".join(text for _, text in said_in(chat))
    whole = unicodedata.normalize("NFC", chat.title + "\n" + " ".join(said.split()))
    texts = [whole[start : start + PASSAGE + OVERLAP] for start in range(0, len(whole), PASSAGE)]
    held = dict(chat.passages.values_list("position", "text"))
    changed = [
        Passage(conversation=chat, position=at, text=text, terms=fulltext.stored(chat.owner_id, words.terms_in(text)))
        for at, text in enumerate(texts)
        if held.get(at) != text
    ]
    with locks.transaction():
        locks.requester(chat.owner_id)
        # If it has changed or gone since it was read, this is not the text to keep.
        if Conversation.objects.filter(pk=chat.pk, unindexed_at=chat.unindexed_at).update(unindexed_at=None):
            if stale := [at for at, text in held.items() if texts[at : at + 1] != [text]]:
                chat.passages.filter(position__in=stale).delete()
            Passage.objects.bulk_create(changed)


def said_in(chat: Conversation) -> Iterator[tuple[Turn, str]]:
    """Each turn in view, with the text that search reads of it."""
    turns = Turn.objects.prefetch_related(
        Prefetch("responses", Response.objects.only("turn", "state", "text")),
        Prefetch("attachments", Attachment.objects.only("turn", "name", "file")),
    )
    for turn in turns.leading_to(chat.head):
        files = [file.name for file in turn.attachments.all()]
        answers = [markdown.as_text(each.text) for each in turn.kept_responses]
        yield turn, " ".join([*files, turn.text, *answers])
