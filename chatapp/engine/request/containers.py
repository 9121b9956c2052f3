"""Getting the code interpreter ready: the chat's files go to the provider, and an old container is left behind."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.chats import turns
from chatapp.chats.models import Attachment, RemoteCopy, Response, Turn, Upload
from chatapp.engine import remote_copies
from chatapp.engine.toolset import options_of
from chatapp.lib import locks
from chatapp.lib.prepared import Prepared
from chatapp.lib.threads import in_thread
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider

MOST_FILES = 20
UPLOAD_LIFE = timedelta(days=1)  # after which the provider deletes it
UPLOAD_USE = UPLOAD_LIFE - timedelta(hours=2)
CONTAINER_USE = timedelta(minutes=15)  # OpenAI's expire after 20 idle minutes


class LeftBehind(Exception):
    """A request would leave a container whose files its new one needs first. Call `leave`, and start again."""


def must_prepare(turn: Turn, *, is_first: bool) -> bool:
    """`is_first` is for a request that follows no response."""
    return "code_interpreter" in turn.conversation.options.hosted_tools or (not is_first and _has_old_container(turn))


def _has_old_container(turn: Turn) -> bool:
    """A chain of responses that holds an expired container fails, and could take approved calls with it."""
    ran_code_at = _last_ran_code.first(turn.pk)
    return ran_code_at is not None and ran_code_at < timezone.now() - CONTAINER_USE


async def prepare(turn: Turn) -> None:
    if await in_thread(_has_old_container, turn):
        await in_thread(leave, turn.pk)
    if "code_interpreter" not in turn.conversation.options.hosted_tools:
        return
    for provider, file in await in_thread(_to_upload, turn.pk):
        try:
            data = await in_thread(file.read)
            remote_id = await client.upload(provider, file.name, file.media_type, data, UPLOAD_LIFE)
            await in_thread(_note_upload, turn, provider, file, remote_id)
        except ModelError as error:
            await in_thread(_note_failure, turn, file, error.cause)
        except FileNotFoundError:
            await in_thread(_note_failure, turn, file, "Sayso no longer has it.")


def file_ids(turn: Turn, provider: Provider) -> list[str]:
    if not options_of(turn).uses("code_interpreter", provider):
        return []
    uploads = _uploads(provider).filter(attachment__in=_files(turn)[:MOST_FILES])
    return list(uploads.order_by("attachment__created_at").values_list("remote_id", flat=True))


def check_replay(turn: Turn, provider: Provider) -> None:
    """For a request that continues no stored response, and so gets a new container. Raises LeftBehind."""
    if options_of(turn).uses("code_interpreter", provider) and provider.can("files"):
        made = Attachment.objects.filter(conversation=turn.conversation_id, source__gt="")
        if made.filter(item__response__reuse=Response.Reuse.CHAIN, item__response__turn__hidden_at=None).exists():
            raise LeftBehind


@locks.transaction()
def leave(turn_id: str | UUID) -> None:
    """No request of this turn's chat continues its container any more, so what was made there is uploaded."""
    states.lock_run(turn_id)
    _chained(turn_id).update(reuse=Response.Reuse.ITEMS)


def _chained(turn_id: str | UUID) -> QuerySet[Response]:
    return Response.objects.filter(turn__conversation__turns__pk=turn_id, reuse=Response.Reuse.CHAIN)


def forget_uploads(turn: Turn) -> bool:
    """The provider has lost a file. True if uploading again may help, which it would not if this turn just did."""
    uploads = Upload.objects.filter(attachment__attachment__conversation=turn.conversation_id)
    may_help = uploads.filter(created_at__lt=turn.created_at).exists()
    uploads.delete()
    return may_help


@locks.transaction()
def _to_upload(turn_id: UUID) -> list[tuple[Provider, Attachment]]:
    states.lock_run(turn_id)
    turn = turns.find_running(turn_id)
    if not turn or not turn.model:
        return []
    provider, chat = turn.model.provider, turn.conversation
    if not options_of(turn).uses("code_interpreter", provider) or turn.model.why_not_for(chat.owner):
        return []
    files = _files(turn)
    if files and not provider.can("files"):
        turns.add_notice(
            turn, f"The code interpreter has none of this chat's files. {provider.title} takes no uploads."
        )
        return []
    if len(files) > MOST_FILES:
        turns.add_notice(turn, f"The code interpreter has only the newest {MOST_FILES} of this chat's files.")
    there = set(_uploads(provider).filter(attachment__in=files[:MOST_FILES]).values_list("attachment", flat=True))
    missing = [file for file in files[:MOST_FILES] if file.pk not in there]
    return [(provider, file) for file in missing if not any(_lack(file) in notice for notice in turn.notices)]


@Prepared
def _last_ran_code(turn_id: UUID) -> QuerySet[Response, datetime]:
    used = _chained(turn_id).filter(hosted_tools__icontains="code_interpreter")
    return used.reverse().values_list("started_at", flat=True)[:1]


def _files(turn: Turn) -> list[Attachment]:
    """Those of this branch's messages, newest first, then what earlier containers made."""
    held = Attachment.objects.filter(conversation=turn.conversation_id)
    if not held.exists():
        return []
    branch = Turn.objects.only("parent").leading_to(turn)
    made = Q(item__response__turn__in=branch, item__response__reuse__lt=Response.Reuse.CHAIN, source__gt="")
    # Of a file that the code wrote several times, only the last version.
    newest = {
        file.source.rpartition("#")[0] if file.item_id else file.pk: file
        for file in held.filter(Q(turn__in=branch) | made)
    }
    return sorted(newest.values(), key=lambda file: (not file.item_id, file.created_at), reverse=True)


def _uploads(provider: Provider) -> QuerySet[Upload]:
    return Upload.objects.filter(account=provider.account, created_at__gt=timezone.now() - UPLOAD_USE)


@locks.transaction()
def _note_upload(turn: Turn, provider: Provider, file: Attachment, remote_id: str) -> None:
    states.lock_run(turn.pk)
    record("attachment.uploaded", file, turn.conversation.owner, provider=provider.pk)
    is_kept = Attachment.objects.filter(pk=file.pk).exists()  # its chat may have been deleted meanwhile
    remote_copies.note(turn.conversation_id if is_kept else None, provider, [(RemoteCopy.Kind.FILE, remote_id)])
    if is_kept:
        fresh = {"remote_id": remote_id, "created_at": timezone.now()}
        Upload.objects.update_or_create(attachment=file, account=provider.account, defaults=fresh)


@locks.transaction()
def _note_failure(stale: Turn, file: Attachment, cause: str) -> None:
    states.lock_run(stale.pk)
    if turn := Turn.objects.filter(pk=stale.pk).first():
        turns.add_notice(turn, f"{_lack(file)} {cause}")


def _lack(file: Attachment) -> str:
    return f"The code interpreter did not get “{file.name}”."
