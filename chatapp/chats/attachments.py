"""Every write of an attachment."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.chats.models import Attachment, Call, Turn
from chatapp.lib import disk
from chatapp.lib.encodings import Decoded
from chatapp.lib.errors import Refused
from chatapp.lib.files import File
from chatapp.servers.mcp.results import Outcome

MOST_PER_MESSAGE = 20
MOST_DRAFTS = 100  # of one person; the oldest make room
DRAFT_LIFE = timedelta(days=7)

logger = logging.getLogger(__name__)


def store(file: File, owner: User | None, **place: Any) -> Attachment:
    """For a caller that writes the audit row. `place` is a call, or a conversation and a turn or item."""
    attachment = Attachment(
        owner=owner,
        name=file.name[-255:],
        media_type=file.media_type,
        size=len(file.data),
        characters=None if file.text is None else len(file.text) + file.is_partial,
        excerpt="" if place.keys() & {"call", "item"} else (file.text or "")[: Attachment.LONGEST_TEXT],
        encoding=file.encoding,
        encoding_is_guess=file.is_guess,
        source=file.source,
        **place,
    )
    # Before the row, so that a full disk does not break the caller's transaction.
    try:
        attachment.file.save(file.name, ContentFile(file.data), save=False)
        attachment.save(force_insert=True)
    except Exception:
        _remove_file(attachment)
        raise
    return attachment


def _remove_file(unsaved: Attachment) -> None:
    """A file without a row, or the part of one that fitted, would take up the last of a full disk for ever."""
    with suppress(OSError):
        unsaved.file.storage.delete(unsaved.file.name or unsaved.file.field.generate_filename(unsaved, ""))


def keep_result(call: Call, outcome: Outcome) -> None:
    """Call this in the transaction that gives the call this outcome. It does nothing if the call has another."""
    reported = call.late_answer if call.settled else call.state
    is_its_own = (reported, call.result) == (outcome.state, outcome.result)
    if not is_its_own or call.parts or call.state == Call.State.UNKNOWN:
        return
    call.parts = [
        {"text": part.text, "uri": part.uri, "name": part.name} | (_kept(part.file, call) if part.file else {})
        for part in outcome.parts
    ]
    if outcome.whole:
        call.parts = [*(call.parts or [{"text": call.result}]), {"is_whole": True, **_kept(outcome.whole, call)}]
    if call.parts:
        call.save(update_fields=["parts"])


def _kept(file: File, call: Call) -> dict[str, str]:
    try:
        return {"name": file.name, "file": str(store(file, None, call=call).pk)}
    except OSError:
        logger.exception("call=%s could not store a file", call.pk)  # that it ran must still be recorded
        return {"name": file.name, "file": ""}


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


def names(files: list[Attachment]) -> str:
    return ", ".join(f"“{file.name}”" for file in files[:5]) + (f" and {len(files) - 5} more" if files[5:] else "")


def add_drafts(owner: User, files: list[File]) -> list[Attachment]:
    drafts: list[Attachment] = []
    try:
        with transaction.atomic():
            _check_room(owner, files)
            for file in files:
                drafts.append(draft := store(file, owner))
                record("attachment.added", draft, owner, size=draft.size)
            for old in Attachment.objects.drafts().filter(owner=owner).reverse()[MOST_DRAFTS:]:
                discard(old)
    except Exception as error:
        if disk.is_full(error):
            for draft in drafts:
                _remove_file(draft)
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
            file.pk, file.conversation, file.turn, file.is_withheld = uuid4(), None, None, False
            file.save(force_insert=True)
            wanted[position] = file.pk
    return own_drafts(turn.conversation.owner, wanted)


def send_with(turn: Turn, drafts: list[Attachment]) -> None:
    for position, draft in enumerate(drafts):
        draft.conversation_id, draft.turn = turn.conversation_id, turn
        draft.created_at = turn.created_at + timedelta(microseconds=position)  # uploads finish in any order
        draft.save(update_fields=["conversation", "turn", "created_at"])
        record("attachment.sent", draft, turn.conversation.owner, turn=str(turn.pk))


@transaction.atomic
def set_text(owner: User, draft: Attachment, read: Decoded) -> None:
    """Raises Refused if the draft was sent meanwhile."""
    own_drafts(owner, [draft.pk])
    draft.excerpt, draft.characters = read.text[: Attachment.LONGEST_TEXT], len(read.text)
    draft.encoding, draft.encoding_is_guess = read.encoding, False
    draft.save(update_fields=["excerpt", "characters", "encoding", "encoding_is_guess"])
    record("attachment.encoding_chosen", draft, owner, encoding=read.encoding or "utf-8")


def withhold(files: list[Attachment]) -> None:
    for file in files:
        file.is_withheld = True
        file.save(update_fields=["is_withheld"])
        record("attachment.withheld", file)


@transaction.atomic
def discard(draft: Attachment, actor: User | None = None) -> None:
    record("attachment.discarded", draft, actor)
    Attachment.objects.drafts().filter(pk=draft.pk).delete()


def discard_old_drafts() -> None:
    for draft in Attachment.objects.drafts().filter(created_at__lt=timezone.now() - DRAFT_LIFE):
        discard(draft)
