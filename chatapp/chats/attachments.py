"""The files that people attach, from the upload to the message, and what a model can make of them."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs
from chatapp.accounts import limits
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls.models import Call, ResultFile
from chatapp.chats import turns
from chatapp.chats.models import Attachment, Conversation, Turn
from chatapp.chats.options import Options
from chatapp.files.models import StoredFile
from chatapp.hold.models import Hold
from chatapp.lib import disk, encodings, locks
from chatapp.lib.documents.reader import Reader
from chatapp.lib.errors import Refused
from chatapp.lib.files import File
from chatapp.providers.models import ChatModel, Provider

MOST_PER_MESSAGE = 20
MOST_DRAFTS = 100  # of one person; the oldest make room
DRAFT_LIFE = timedelta(days=7)
LARGEST = 20_000_000
MOST_VISUAL_BYTES = 30_000_000  # of images and PDFs in one request


def visible_to(user: User) -> QuerySet[StoredFile]:
    """One's own files, those of results that the queue shows, and both kinds on the branch in view of a shared chat."""
    shared = Conversation.objects.shared_with(user).values("pk")
    of_shared = Q(conversation__in=shared, turn__hidden_at=None, item__response__turn__hidden_at=None)
    results, calls = ResultFile.objects.filter(pk=OuterRef("pk")), Call.objects.visible_to(user)
    # The queue shows a call's own result, and those of its run from before it.
    later = calls.filter(
        run=OuterRef("call__run"),
        position__gt=OuterRef("call__position"),
        created_at__gte=OuterRef("call__finished_at"),
    )
    return StoredFile.objects.filter(
        Exists(Attachment.objects.filter(Q(owner=user) | of_shared, pk=OuterRef("pk")))
        | Exists(results.filter(Exists(calls.filter(pk=OuterRef("call"))) | Exists(later)))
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
    return attachment.store(file)


def _check_count(count: int) -> None:
    if count > MOST_PER_MESSAGE:
        raise Refused(
            ngettext(
                "A message can have at most %(most_per_message)s file, not %(count)s.",
                "A message can have at most %(most_per_message)s files, not %(count)s.",
                MOST_PER_MESSAGE,
            )
            % {"most_per_message": MOST_PER_MESSAGE, "count": count}
        )


def receive(owner: User, uploaded: "list[UploadedFile[Any]]", encoding: str = "") -> list[Attachment]:
    if not uploaded:
        raise Refused(_("There is no file. Send it as multipart form data, in a field named “file”."))
    _check_count(len(uploaded))
    for each in uploaded:
        if not each.size:
            raise Refused(_("“%(name)s” is empty.") % {"name": each.name})
        if each.size > LARGEST:
            raise Refused(
                _("“%(name)s” is larger than the limit of %(largest)s MB.")
                % {"name": each.name, "largest": LARGEST // 10**6}
            )
    # A browser's type says little: Windows calls a CSV file an Excel workbook.
    return read_into_drafts(owner, [File.of(each.name or "", "", each.read(), encoding=encoding) for each in uploaded])


def read_into_drafts(owner: User, files: list[File]) -> list[Attachment]:
    _check_count(len(files))
    limits.spend(limits.uploads(owner), amount=len(files))  # before any document is read, which is the costly part
    return add_drafts(owner, [_read_or_refuse(file) for file in files])


def _read_or_refuse(file: File) -> File:
    # A server's file was read before it was masked. Reading it again could bring out text that no mask has seen.
    if not file.was_opened:
        file = Reader(Attachment.LONGEST_TEXT).read(file)
    if file.problem:
        raise Refused(_("“%(name)s” cannot be read: %(why)s.") % {"name": file.name, "why": file.problem})
    return file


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
                draft.remove_unsaved()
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


def choose_encoding(owner: User, draft: Attachment, encoding: str) -> None:
    """Read a text file again, in the encoding that its owner names. Raises Refused."""
    if not draft.is_text or draft.is_office:
        raise Refused(_("“%(name)s” is not a text file, so it has no encoding.") % {"name": draft.name})
    try:
        data = draft.read()
    except FileNotFoundError:
        raise Refused(_("“%(name)s” is no longer there. Attach it again.") % {"name": draft.name}) from None
    read = encodings.decode(draft.name, data, encoding)
    with locks.transaction():
        locks.requester(owner.pk)
        own_drafts(owner, [draft.pk])  # it may have been sent meanwhile
        draft.excerpt, draft.characters = read.text[: Attachment.LONGEST_TEXT], len(read.text)
        draft.encoding, draft.encoding_is_guess = read.encoding, False
        draft.save(update_fields=["excerpt", "characters", "encoding", "encoding_is_guess"])
        record("attachment.encoding_chosen", draft, owner, encoding=read.encoding or "utf-8")


def own_drafts(owner: User, ids: Iterable[UUID]) -> list[Attachment]:
    """The attachments for a message. Raises Refused."""
    wanted = list(dict.fromkeys(ids))
    _check_count(len(wanted))
    drafts = list(Attachment.objects.drafts().filter(owner=owner, pk__in=wanted)) if wanted else []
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
def discard(draft: Attachment, actor: User | None = None) -> None:
    locks.requester(draft.owner_id)
    record("attachment.discarded", draft, actor)
    Attachment.objects.drafts().filter(pk=draft.pk).delete()


def old_drafts() -> QuerySet[Attachment]:
    if Hold.current():
        return Attachment.objects.none()
    return Attachment.objects.drafts().filter(created_at__lt=timezone.now() - DRAFT_LIFE)


def discard_old_drafts() -> None:
    jobs.do_each(discard, old_drafts())


def check_readable(model: ChatModel, options: Options, drafts: list[Attachment]) -> None:
    """Before sending, while the person can still choose another model."""
    provider = model.provider
    unread = [file for file in drafts if file.characters is None and not can_see(provider, file)]
    if unread and not options.uses("code_interpreter", provider):
        raise Refused(_why_not(model, unread[0]))
    if sum(file.size for file in drafts if can_see(provider, file)) > MOST_VISUAL_BYTES:
        raise Refused(
            _("A message's images and PDFs can be at most %(most_visual_bytes)s MB in all.")
            % {"most_visual_bytes": MOST_VISUAL_BYTES // 10**6}
        )


def _why_not(model: ChatModel, file: Attachment) -> str:
    if not file.is_data and file.is_image:
        words = _("%(model)s cannot read images. Remove “%(file)s”, or choose another model.")
    elif not file.is_data:
        words = _("%(model)s cannot read scanned PDFs. Remove “%(file)s”, or choose another model.")
    elif file.is_office:
        words = _("%(model)s cannot read “%(file)s”, in which no text was found. Attach it as a PDF or as images.")
    elif model.provider.can("code_interpreter"):
        words = _(
            "%(model)s cannot read “%(file)s”. Attach it as text, CSV, PDF, PNG or JPEG, or switch on code interpreter."
        )
    else:
        words = _(
            "%(model)s cannot read “%(file)s”. Attach it as text, CSV, PDF, PNG or JPEG, "
            "or choose a model that has code interpreter."
        )
    return words % {"model": model.name, "file": file.name}


def note_losses(turn: Turn, *, is_new_model: bool) -> None:
    """Say what the model does not get in full: of this message's files or, if it is new to the chat, of all."""
    assert turn.model
    model, provider = turn.model.name, turn.model.provider
    sent = Attachment.objects.sent_in(turn.conversation_id)
    for file in sent if is_new_model else sent.filter(turn=turn):
        if file.is_text or file.is_data or can_see(provider, file):
            continue
        start = f"the first {len(file.excerpt):,} characters of " if file.is_shortened else ""
        part = f"{start}the text" if file.excerpt else "the name"
        turns.add_notice(turn, f"{model} gets only {part} of “{file.name}”.")
