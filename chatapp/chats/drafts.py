"""Files that people attach: reading them, and what a model can make of them."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from chatapp.accounts import limits
from chatapp.accounts.models import User
from chatapp.chats import attachments, turns
from chatapp.chats.models import Attachment, Turn
from chatapp.chats.options import Options
from chatapp.lib import encodings
from chatapp.lib.documents.reader import Reader
from chatapp.lib.errors import Refused
from chatapp.lib.files import File
from chatapp.providers.models import ChatModel

LARGEST = 20_000_000
MOST_VISUAL_BYTES = 30_000_000  # of images and PDFs in one request


def receive(owner: User, uploaded: "list[UploadedFile[Any]]", encoding: str = "") -> list[Attachment]:
    if not uploaded:
        raise Refused(_("There is no file. Send it as multipart form data, in a field named “file”."))
    attachments.check_count(len(uploaded))
    for each in uploaded:
        if not each.size:
            raise Refused(_("“%(name)s” is empty.") % {"name": each.name})
        if each.size > LARGEST:
            raise Refused(
                _("“%(name)s” is larger than the limit of %(largest)s MB.")
                % {"name": each.name, "largest": LARGEST // 10**6}
            )
    # A browser's type says little: Windows calls a CSV file an Excel workbook.
    return add(owner, [File.of(each.name or "", "", each.read(), encoding=encoding) for each in uploaded])


def add(owner: User, files: list[File]) -> list[Attachment]:
    attachments.check_count(len(files))
    limits.spend(limits.uploads(owner), amount=len(files))  # before any document is read, which is the costly part
    return attachments.add_drafts(owner, [_read_or_refuse(file) for file in files])


def _read_or_refuse(file: File) -> File:
    # A server's file was read before it was masked. Reading it again could bring out text that no mask has seen.
    if not file.was_opened:
        file = Reader(Attachment.LONGEST_TEXT).read(file)
    if file.problem:
        raise Refused(_("“%(name)s” cannot be read: %(why)s.") % {"name": file.name, "why": file.problem})
    return file


def choose_encoding(owner: User, draft: Attachment, encoding: str) -> None:
    """Read a text file again, in the encoding that its owner names. Raises Refused."""
    if not draft.is_text or draft.is_office:
        raise Refused(_("“%(name)s” is not a text file, so it has no encoding.") % {"name": draft.name})
    try:
        data = draft.read()
    except FileNotFoundError:
        raise Refused(_("“%(name)s” is no longer there. Attach it again.") % {"name": draft.name}) from None
    attachments.set_text(owner, draft, encodings.decode(draft.name, data, encoding))


def check_readable(model: ChatModel, options: Options, drafts: list[Attachment]) -> None:
    """Before sending, while the person can still choose another model."""
    provider = model.provider
    unread = [file for file in drafts if file.characters is None and not attachments.can_see(provider, file)]
    if unread and not options.uses("code_interpreter", provider):
        raise Refused(_why_not(model, unread[0]))
    if sum(file.size for file in drafts if attachments.can_see(provider, file)) > MOST_VISUAL_BYTES:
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
        if file.is_text or file.is_data or attachments.can_see(provider, file):
            continue
        start = f"the first {len(file.excerpt):,} characters of " if file.is_shortened else ""
        part = f"{start}the text" if file.excerpt else "the name"
        turns.add_notice(turn, f"{model} gets only {part} of “{file.name}”.")
