from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.chats.history.models import Share
from chatapp.chats.models import Conversation
from chatapp.lib import locks, rows
from chatapp.lib.errors import Refused
from chatapp.live import topics

MOST_PINNED = 50
MOST_SHARES = 100


@locks.transaction()
def pin(chat: Conversation, is_pinned: bool) -> None:
    """Pinning takes a chat out of the archive."""
    locks.requester(chat.owner_id)
    others = Conversation.objects.filter(owner=chat.owner_id, is_pinned=True).exclude(pk=chat.pk)
    if is_pinned and others.count() >= MOST_PINNED:
        raise Refused(_("You can pin at most %(most)d chats. Unpin one first.") % {"most": MOST_PINNED})
    _set(chat, is_pinned=is_pinned, **({"is_archived": False} if is_pinned else {}))
    record("conversation.pinned" if is_pinned else "conversation.unpinned", chat, chat.owner)


@locks.transaction()
def archive(chat: Conversation, is_archived: bool) -> None:
    """Archiving unpins a chat. Its calls and shares stay as they are."""
    locks.requester(chat.owner_id)
    _set(chat, is_archived=is_archived, **({"is_pinned": False} if is_archived else {}))
    record("conversation.archived" if is_archived else "conversation.unarchived", chat, chat.owner)


def mark_seen(chat: Conversation) -> None:
    """No audit row: what a person looks at, and when, is not evidence."""
    if chat.is_unseen:
        rows.update(Conversation, {"pk": chat.pk}, is_unseen=False)
        live.publish(topics.user(chat.owner_id), "sidebar", seen=str(chat.pk))


def _set(chat: Conversation, **fields: bool) -> None:
    Conversation.objects.filter(pk=chat.pk).update(**fields)
    live.publish(topics.user(chat.owner_id), "chats")


@locks.transaction()
def share(chat: Conversation, reader: User | Group) -> Share:
    locks.requester(chat.owner_id)
    if reader == chat.owner:
        raise Refused(_("This chat is yours already. Name someone else."))
    user, group = (reader, None) if isinstance(reader, User) else (None, reader)
    if existing := chat.shares.filter(user=user, group=group).first():
        return existing
    if chat.shares.count() >= MOST_SHARES:
        raise Refused(_("A chat can be shared with at most %(most)d people and groups.") % {"most": MOST_SHARES})
    made = Share.objects.create(conversation=chat, user=user, group=group)
    record("conversation.shared", chat, chat.owner, user=made.user_id, group=made.group_id)
    live.publish(topics.user(chat.owner_id), "chats")
    return made


@locks.transaction()
def revoke(share: Share) -> None:
    chat = share.conversation
    locks.requester(chat.owner_id)
    record("conversation.unshared", chat, chat.owner, user=share.user_id, group=share.group_id)
    share.delete()
    live.publish(topics.user(chat.owner_id), "chats")
    live.publish(topics.conversation(chat.pk), "shared")  # a reader's open page checks its right again
