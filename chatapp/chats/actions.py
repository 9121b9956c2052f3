from collections.abc import Iterable
from uuid import UUID

from django.db.models import Manager, QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from chatapp import jobs, live
from chatapp.accounts import limits
from chatapp.accounts.keyed_requests import tidy_key
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states, unavailable_servers
from chatapp.calls.models import Call, Grant, Run
from chatapp.calls.sending import questions
from chatapp.chats import attachments, branches, kept_calls, turns
from chatapp.chats.models import Attachment, Conversation, Turn
from chatapp.chats.models.chats import own_chat
from chatapp.chats.options import Options
from chatapp.lib import locks, rows
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Refused
from chatapp.lib.prepared import Prepared
from chatapp.lib.text import tidy
from chatapp.live import topics
from chatapp.providers.models import ChatModel, models_offered_to
from chatapp.servers import kept_sessions
from chatapp.servers.models import KeptSession, Server
from chatapp.servers.models.servers import servers_usable_by
from chatapp.usage import budgets

LONGEST_MESSAGE = 200_000
LONGEST_INSTRUCTIONS = 50_000
LONGEST_TITLE = 200
_DELETED = "Withdrawn: its chat was deleted."
_LEFT = "Withdrawn: the chat moved to another version."


def usual_servers(user: User) -> list[Server]:
    """Those that a new chat starts with. One that needs the person's own sign-in waits until they choose it."""
    return [server for server in servers_usable_by(user) if not server.lacks_account(user)]


@locks.transaction()
def create_conversation(
    owner: User,
    model: ChatModel | None,
    servers: Iterable[Server],
    instructions: str = "",
    options: Options | None = None,
) -> Conversation:
    locks.requester(owner.pk)
    conversation = rows.insert(Conversation(owner=owner))
    record("conversation.created", conversation, owner)
    configure(conversation, model, servers, instructions, options)
    return conversation


@locks.transaction()
def configure(
    conversation: Conversation,
    model: ChatModel | None,
    servers: Iterable[Server],
    instructions: str,
    options: Options | None = None,
) -> None:
    """A turn that is under way keeps the model that it began with. Without `options`, the chat keeps its own."""
    locks.requester(conversation.owner_id)
    if model and model != conversation.model:
        _check_offered(model, conversation.owner)
    conversation.model = model
    conversation.instructions = tidy(instructions, _("The instructions"), LONGEST_INSTRUCTIONS)
    conversation.options = options or conversation.options
    rows.store(conversation, "model", "instructions", "options")
    _set_servers(conversation, {server.pk for server in servers})
    record(
        "conversation.configured",
        conversation,
        conversation.owner,
        model=model and model.pk,
        hosted_tools=conversation.options.hosted_tools,
    )
    if conversation.head_id:
        jobs.enqueue("review_calls_of", conversation.owner_id)
        sessions = KeptSession.objects.filter(key=str(conversation.pk))
        kept_sessions.expire(sessions.exclude(server__in=conversation.servers.all()))
    _changed(conversation)


@locks.transaction()
def rename(conversation: Conversation, title: str) -> None:
    locks.requester(conversation.owner_id)
    conversation.title = tidy(" ".join(title.split()), _("The title"), LONGEST_TITLE, required=True)
    conversation.naming = Conversation.Naming.GIVEN
    conversation.save(update_fields=["title", "naming"])
    record("conversation.renamed", conversation, conversation.owner)
    _changed(conversation)


@locks.transaction()
def delete_conversation(conversation: Conversation, *, has_expired: bool = False) -> None:
    """What providers keep of it goes at the next sweep: see `RemoteCopy`."""
    locks.requester(conversation.owner_id)
    _refresh(conversation)
    _end_last_turn(conversation, _DELETED)
    _withdraw_kept_calls(kept_calls.open_turns(conversation), _DELETED, conversation.owner)
    if has_expired:
        record("conversation.expired", conversation, None, owner=conversation.owner_id)
    else:
        record("conversation.deleted", conversation, conversation.owner)
    _changed(conversation)
    chat_id = conversation.pk
    kept_sessions.forget(KeptSession.objects.filter(key=str(conversation.pk)))
    conversation.delete()
    Run.objects.filter(chat_id=chat_id, calls=None).delete()
    Grant.objects.filter(user=conversation.owner_id, chat_id=chat_id).delete()


@locks.transaction()
def send_message(
    conversation: Conversation,
    text: str,
    attachment_ids: Iterable[UUID] = (),
    key: str = "",
    *,
    keep_waiting: bool = False,
) -> Turn:
    """The last turn's waiting calls are withdrawn. With `keep_waiting`, its direct ones go on waiting."""
    locks.requester(conversation.owner_id)
    if sent := already_sent(conversation.turns, key, text):
        return sent
    _check_at_rest(conversation)
    files = attachments.own_drafts(conversation.owner, attachment_ids)
    return _start_turn(conversation, text, files, key, keep_waiting=keep_waiting)


@locks.transaction()
def edit_message(turn: Turn, text: str, attachment_ids: Iterable[UUID] | None = None, key: str = "") -> Turn:
    """Start a branch beside this turn. With the turn's own text and files, that regenerates its answer."""
    locks.requester(turn.conversation.owner_id)
    if sent := already_sent(turn.conversation.turns, key, text):
        return sent
    if turn.by_hand:
        raise Refused(_("A call that was made by hand has no message to send again."))
    if Turn.objects.filter(pk=turn.pk).exclude(hidden_at=None).exists():
        raise Conflict(_("Another version of this message is in view now."))
    _check_at_rest(turn.conversation)
    return _start_turn(turn.conversation, text, attachments.for_new_version(turn, attachment_ids), key, beside=turn)


@locks.transaction()
def view_turn(turn: Turn) -> None:
    """Step to this turn's branch."""
    locks.requester(turn.conversation.owner_id)
    if Turn.objects.filter(pk=turn.pk, hidden_at=None).exists():
        return
    conversation = turn.conversation
    _check_at_rest(conversation)
    _end_last_turn(conversation, _LEFT)
    turn.refresh_from_db(fields=["hidden_at"])
    _withdraw_kept_calls(kept_calls.open_turns(conversation, branches.fork_depth(turn)), _LEFT, conversation.owner)
    conversation.head_id = branches.bring_into_view(turn)
    conversation.save(update_fields=["head"])
    record("turn.viewed", turn, conversation.owner, conversation=str(conversation.pk))
    turns.announce(turn)
    _changed(conversation)


@Prepared
def _has_key(key: str) -> QuerySet[Turn, UUID]:
    return Turn.objects.filter(key=key).values_list("pk", flat=True)[:1]


def already_sent(among: QuerySet[Turn] | Manager[Turn], key: str, text: str) -> Turn | None:
    """The turn that an earlier request with this idempotency key made."""
    key = tidy_key(key)
    turn = among.filter(key=key).first() if key and _has_key(key) else None
    if turn and turn.text != tidy(text, "The message", LONGEST_MESSAGE):
        raise Conflict(_("Another message was already sent with this idempotency key."))
    return turn


def _refresh(conversation: Conversation) -> None:
    if not (fresh := own_chat.first(conversation.owner_id, conversation.pk)):
        raise Conversation.DoesNotExist
    conversation.__dict__ = fresh.__dict__  # as refresh_from_db, with the rows around it


def _check_at_rest(conversation: Conversation) -> None:
    _refresh(conversation)
    if conversation.state == Turn.State.RUNNING:
        raise Conflict(_("The answer to your last message is still coming. Wait for it, or stop it."))


def _start_turn(
    conversation: Conversation,
    text: str,
    files: list[Attachment],
    key: str,
    beside: Turn | None = None,
    *,
    keep_waiting: bool = False,
) -> Turn:
    text = tidy(text, _("The message"), LONGEST_MESSAGE, required=not files)
    model = _model_for(conversation)
    attachments.check_readable(model, conversation.options, files)
    budgets.check(conversation.owner, model)
    limits.spend(limits.messages(conversation.owner))
    if keep_waiting:
        kept_calls.keep(conversation)
    _end_last_turn(conversation, _LEFT if beside else "Withdrawn by a new message.")
    if beside:
        _withdraw_kept_calls(kept_calls.open_turns(conversation, beside.depth), _LEFT, conversation.owner)
        branches.hide_from(conversation, beside.depth)
    parent, key = beside.parent if beside else conversation.head, tidy_key(key)
    turn = Turn(conversation=conversation, parent=parent, text=text, key=key, model=model).insert()
    attachments.send_with(turn, files)
    kept_calls.tell_with(turn)
    is_new_model = parent is not None and parent.model_id != model.pk
    if files or is_new_model:
        attachments.note_losses(turn, is_new_model=is_new_model)
    more_changes = conversation.model != model or conversation.is_archived
    opening, now = text[:500] or files[0].name, timezone.now()
    rows.change(
        conversation,
        head=turn,
        model=model,
        title=conversation.title or Truncator(" ".join(opening.split())).chars(60)[:LONGEST_TITLE],
        is_archived=False,
        is_unseen=False,
        updated_at=now,
        unindexed_at=now,
    )
    record("turn.started", turn, conversation.owner, conversation=str(conversation.pk), text=digest(text))
    turns.redraw(turn)
    kind = "chats" if more_changes else "sidebar"
    live.publish(topics.user(conversation.owner_id), kind, chat=str(conversation.pk))
    jobs.enqueue("advance_turn", turn.pk)
    return turn


@locks.transaction()
def stop(conversation: Conversation) -> None:
    """A call that was already sent runs to its end, and its outcome is recorded."""
    locks.requester(conversation.owner_id)
    _refresh(conversation)
    _end_last_turn(conversation, "Withdrawn by Stop.")


@locks.transaction()
def retry(conversation: Conversation) -> None:
    """Ask the model again from where the last turn failed. Calls that ran do not run again."""
    locks.requester(conversation.owner_id)
    conversation.refresh_from_db()
    turn = conversation.head
    if not turn or not turn.can_retry:
        raise Conflict(_("There is nothing to try again. Send a new message."))
    limits.spend(limits.messages(conversation.owner))
    model = _model_for(conversation)
    if model != turn.model:
        withdraw_calls(turn, "Withdrawn: the chat moved to another model.", conversation.owner)
        turn.model = model
        turn.save(update_fields=["model"])
        attachments.note_losses(turn, is_new_model=True)
    turn.run.unavailable.all().delete()
    turns.move(turn, Turn.State.RUNNING, conversation.owner)
    turns.follow_calls(turn.pk)


def withdraw_calls(turn: Turn, note: str, actor: User | None = None) -> None:
    unavailable_servers.stop_waiting(turn.pk)
    for call in turn.calls.unsent():
        states.move(call, Call.State.CANCELLED, actor, note=note)
    for call in turn.calls.filter(state=Call.State.NEEDS_INPUT):
        questions.drop(call, Call.State.CANCELLED, note, actor)


def _end_last_turn(conversation: Conversation, note: str) -> None:
    """The conversation must be fresh."""
    if (turn := conversation.head) and turn.state != Turn.State.DONE:
        if turn.is_open:
            turns.move(turn, Turn.State.STOPPED, conversation.owner)
            live.publish(topics.turn(turn.pk), "stop")
        withdraw_calls(turn, note, conversation.owner)


def _withdraw_kept_calls(of_turns: list[Turn], note: str, owner: User) -> None:
    """As Stop does. A call that was already sent runs to its end."""
    for turn in of_turns:
        rows.update(Run, {"pk": turn.run_id}, is_open=False)
        withdraw_calls(turn, note, owner)


def _set_servers(conversation: Conversation, wanted: set[int]) -> None:
    link, present = Conversation.servers.through, conversation.server_ids
    for pk in present - wanted:
        rows.delete(link, conversation=conversation.pk, server=pk)
    rows.insert_all([link(conversation_id=conversation.pk, server_id=pk) for pk in sorted(wanted - present)])


def _model_for(conversation: Conversation) -> ChatModel:
    # Falling back from a model that was removed would hand the chat to a provider that its owner never chose.
    if not conversation.model and conversation.turns.filter(by_hand=False).exists():
        raise Refused(_("This chat's model was removed. Choose another one."))
    model = conversation.model or models_offered_to.first(conversation.owner)
    if not model:
        raise Refused(_("There is no model yet. An admin can connect one."))
    _check_offered(model, conversation.owner)
    return model


def _check_offered(model: ChatModel, user: User) -> None:
    if reason := model.why_not_for(user):
        raise Refused(reason)


def _changed(conversation: Conversation) -> None:
    turns.mark_unindexed(conversation.pk)
    live.publish(topics.conversation(conversation.pk), "shared")
    live.publish(topics.user(conversation.owner_id), "chats")
