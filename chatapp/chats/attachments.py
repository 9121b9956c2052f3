"""Every write of an attachment."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls.models import ResultFile
from chatapp.chats.models import Attachment, Conversation, Turn
from chatapp.files import storage
from chatapp.files.models import StoredFile
from chatapp.lib import disk, locks
from chatapp.lib.encodings import Decoded
from chatapp.lib.errors import Refused
from chatapp.lib.files import File
from chatapp.providers.models import Provider

MOST_PER_MESSAGE = 20
MOST_DRAFTS = 100  # of one person; the oldest make room
DRAFT_LIFE = timedelta(days=7)


def visible_to(user: User) -> QuerySet[StoredFile]:
    """Those of chats and those of calls' results. The reader of a shared chat may open both."""
    results = ResultFile.objects.filter(pk=OuterRef("pk"))
    shared = Conversation.objects.shared_with(user).values("pk")
    return StoredFile.objects.filter(
        Exists(Attachment.objects.filter(pk=OuterRef("pk")).visible_to(user))
        | Exists(results.visible_to(user))
        | Exists(results.filter(call__run__chat_id__in=shared, call__run__turn__hidden_at=None))
    )


def can_see(provider: Provider, file: StoredFile) -> bool:
    """Whether the file itself can go in a request. Few providers take a PDF as a function's output."""
    if file.is_withheld:
        return False
    if file.is_image:
        return provider.can("images")
    return file.is_pdf and isinstance(file, Attachment) and provider.can("pdfs")


def store(file: File, owner: User, **place: Any) -> Attachment:
    """For a caller that writes the audit row. `place` is a conversation and a turn or item."""
    attachment = Attachment(owner=owner, **place)
    if "item" not in place:
        attachment.excerpt = (file.text or "")[: Attachment.LONGEST_TEXT]
    return storage.store(file, attachment)


def check_count(count: int) -> None:
    if count > MOST_PER_MESSAGE:
        raise Refused(
            ngettext(
                "A message can have at most %(most_per_message)s file, not %(count)s.",
                "A message can have at most %(most_per_message)s files, not %(count)s.",
                MOST_PER_MESSAGE,
            )
            % {"most_per_message": MOST_PER_MESSAGE, "count": count}
        )


def names(files: Sequence[StoredFile]) -> str:
    return ", ".join(f"“{file.name}”" for file in files[:5]) + (f" and {len(files) - 5} more" if files[5:] else "")


def add_drafts(owner: User, files: list[File]) -> list[Attachment]:
    drafts: list[Attachment] = []
    try:
        with locks.transaction():
            locks.requester(owner.pk)
            _check_room(owner, files)
            for file in files:
                drafts.append(draft := store(file, owner))
                record("attachment.added", draft, owner, size=draft.size)
            for old in Attachment.objects.drafts().filter(owner=owner).reverse()[MOST_DRAFTS:]:
                discard(old)
    except Exception as error:
        if disk.is_full(error):
            for draft in drafts:
                storage.remove(draft)
        raise
    return drafts


def _check_room(owner: User, files: list[File]) -> None:
    """Unsent files have limits of their own, and do not count: those of a closed tab cannot be found to remove."""
    if not files:
        return
    sent = owner.attachments.exclude(turn=None).values("file", "size").distinct()  # a message's versions share files
    used = sent.aggregate(bytes=Sum("size", default=0))["bytes"]
    if used + sum(len(file.data) for file in files) > settings.FILES_QUOTA_MB * 10**6:
        raise Refused(
            _("Your files would take more than your %(quota)s MB. Delete chats that have files, or ask an admin.")
            % {"quota": f"{settings.FILES_QUOTA_MB:,}"}
        )


def own_drafts(owner: User, ids: Iterable[UUID]) -> list[Attachment]:
    """The attachments for a message. Raises Refused."""
    wanted = list(dict.fromkeys(ids))
    check_count(len(wanted))
    drafts = list(Attachment.objects.drafts().filter(owner=owner, pk__in=wanted))
    if len(drafts) < len(wanted):
        raise Refused(_("An attachment was already sent, or is no longer there. Remove it and attach it again."))
    return sorted(drafts, key=lambda draft: wanted.index(draft.pk))


def for_new_version(turn: Turn, ids: Iterable[UUID] | None) -> list[Attachment]:
    """Drafts of these files, each the turn's or a draft already, or of all the turn's. Raises Refused."""
    sent = list(turn.attachments.all())
    wanted = [file.pk for file in sent] if ids is None else list(dict.fromkeys(ids))
    for file in sent:
        if file.pk in wanted:
            # Both rows name one stored file. Neither is deleted before their chat is.
            position = wanted.index(file.pk)
            file.pk = file.id = uuid4()
            file.conversation, file.turn, file.is_withheld = None, None, False
            file.save(force_insert=(StoredFile,))
            wanted[position] = file.pk
    return own_drafts(turn.conversation.owner, wanted)


def send_with(turn: Turn, drafts: list[Attachment]) -> None:
    for position, draft in enumerate(drafts):
        draft.conversation_id, draft.turn = turn.conversation_id, turn
        draft.created_at = turn.created_at + timedelta(microseconds=position)  # uploads finish in any order
        draft.save(update_fields=["conversation", "turn", "created_at"])
        record("attachment.sent", draft, turn.conversation.owner, turn=str(turn.pk))


@locks.transaction()
def set_text(owner: User, draft: Attachment, read: Decoded) -> None:
    """Raises Refused if the draft was sent meanwhile."""
    locks.requester(owner.pk)
    own_drafts(owner, [draft.pk])
    draft.excerpt, draft.characters = read.text[: Attachment.LONGEST_TEXT], len(read.text)
    draft.encoding, draft.encoding_is_guess = read.encoding, False
    draft.save(update_fields=["excerpt", "characters", "encoding", "encoding_is_guess"])
    record("attachment.encoding_chosen", draft, owner, encoding=read.encoding or "utf-8")


def withhold(files: list[StoredFile]) -> None:
    for file in files:
        file.is_withheld = True
        file.save(update_fields=["is_withheld"])
        record("attachment.withheld", file)


@locks.transaction()
def discard(draft: Attachment, actor: User | None = None) -> None:
    locks.requester(draft.owner_id)
    record("attachment.discarded", draft, actor)
    Attachment.objects.drafts().filter(pk=draft.pk).delete()


def old_drafts() -> QuerySet[Attachment]:
    return Attachment.objects.drafts().filter(created_at__lt=timezone.now() - DRAFT_LIFE)


def discard_old_drafts() -> None:
    jobs.do_each(discard, old_drafts())
