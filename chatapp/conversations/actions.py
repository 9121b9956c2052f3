from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.conversations import attachments, calls, drafts, questions, turns
from chatapp.conversations.models import Call, Conversation, Turn
from chatapp.conversations.options import Options
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Refused
from chatapp.lib.text import tidy
from chatapp.live import topics
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server
from chatapp.usage import budgets

LONGEST_MESSAGE = 200_000
LONGEST_INSTRUCTIONS = 50_000
LONGEST_TITLE = 200


def usual_servers(user: User) -> list[Server]:
    """Those that a new chat starts with. One that needs the person's own sign-in waits until they choose it."""
    return [server for server in Server.objects.usable_by(user) if not server.lacks_account(user)]


@transaction.atomic
def create_conversation(
    owner: User,
    model: ChatModel | None,
    servers: Iterable[Server],
    instructions: str = "",
    options: Options | None = None,
) -> Conversation:
    conversation = Conversation.objects.create(owner=owner)
    record("conversation.created", conversation, owner)
    configure(conversation, model, servers, instructions, options)
    return conversation


@transaction.atomic
def configure(
    conversation: Conversation,
    model: ChatModel | None,
    servers: Iterable[Server],
    instructions: str,
    options: Options | None = None,
) -> None:
    """A turn that is under way keeps the model that it began with. Without `options`, the chat keeps its own."""
    if model and model != conversation.model:
        _check_offered(model, conversation.owner)
    conversation.model = model
    conversation.instructions = tidy(instructions, "The instructions", LONGEST_INSTRUCTIONS)
    conversation.options = options or conversation.options
    conversation.save(update_fields=["model", "instructions", "options"])
    conversation.servers.set(servers)
    record(
        "conversation.configured",
        conversation,
        conversation.owner,
        model=model and model.pk,
        hosted_tools=conversation.options.hosted_tools,
    )
    if conversation.head_id:
        jobs.enqueue("review_open_calls")
    _changed(conversation)


@transaction.atomic
def rename(conversation: Conversation, title: str) -> None:
    conversation.title = tidy(" ".join(title.split()), "The title", LONGEST_TITLE, required=True)
    conversation.save(update_fields=["title"])
    record("conversation.renamed", conversation, conversation.owner)
    _changed(conversation)


@transaction.atomic
def delete_conversation(conversation: Conversation) -> None:
    _end_last_turn(conversation, "Withdrawn: its chat was deleted.")
    record("conversation.deleted", conversation, conversation.owner)
    _changed(conversation)
    conversation.delete()


@transaction.atomic
def send_message(conversation: Conversation, text: str, attachment_ids: Iterable[UUID] = ()) -> Turn:
    files = attachments.own_drafts(conversation.owner, attachment_ids)
    text = tidy(text, "The message", LONGEST_MESSAGE, required=not files)
    conversation.refresh_from_db()
    if conversation.state == Turn.State.RUNNING:
        raise Conflict("The answer to your last message is still coming. Wait for it, or stop it.")
    model = _model_for(conversation)
    drafts.check_readable(model, conversation.options, files)
    budgets.check(conversation.owner, model)
    _end_last_turn(conversation, "Withdrawn by a new message.")
    turn = Turn.objects.create(conversation=conversation, parent=conversation.head, text=text, model=model)
    attachments.send_with(turn, files)
    drafts.note_losses(turn, is_new_model=turn.parent is not None and turn.parent.model != model)
    conversation.head, conversation.model, conversation.updated_at = turn, model, timezone.now()
    opening = text[:500] or files[0].name
    conversation.title = conversation.title or Truncator(" ".join(opening.split())).chars(60)[:LONGEST_TITLE]
    conversation.save()
    record("turn.started", turn, conversation.owner, conversation=str(conversation.pk), text=digest(text))
    turns.announce(turn)
    _changed(conversation)
    jobs.enqueue("advance_turn", turn.pk)
    return turn


@transaction.atomic
def stop(conversation: Conversation) -> None:
    """A call that was already sent runs to its end, and its outcome is recorded."""
    _end_last_turn(conversation, "Withdrawn by Stop.")


@transaction.atomic
def retry(conversation: Conversation) -> None:
    """Ask the model again from where the last turn failed. Calls that ran do not run again."""
    conversation.refresh_from_db()
    turn = conversation.head
    if not turn or not turn.can_retry:
        raise Conflict("There is nothing to try again. Send a new message.")
    model = _model_for(conversation)
    if model != turn.model:
        withdraw_calls(turn, "Withdrawn: the chat moved to another model.", conversation.owner)
        turn.model = model
        turn.save(update_fields=["model"])
        drafts.note_losses(turn, is_new_model=True)
    turn.absences.all().delete()
    turns.move(turn, Turn.State.RUNNING, conversation.owner)
    turns.follow_calls(turn.pk)


def withdraw_calls(turn: Turn, note: str, actor: User | None = None) -> None:
    turn.absences.filter(is_waiting=True).update(is_waiting=False, reason="You did not sign in.")
    for call in turn.calls.unsent():
        calls.move(call, Call.State.CANCELLED, actor, note=note)
    for call in turn.calls.filter(state=Call.State.NEEDS_INPUT):
        questions.drop(call, Call.State.CANCELLED, note, actor)


def _end_last_turn(conversation: Conversation, note: str) -> None:
    conversation.refresh_from_db()
    if turn := conversation.head:
        if turn.is_open:
            turns.move(turn, Turn.State.STOPPED, conversation.owner)
            live.publish(topics.turn(turn.pk), "stop")
        withdraw_calls(turn, note, conversation.owner)


def _model_for(conversation: Conversation) -> ChatModel:
    # Falling back from a model that was removed would hand the chat to a provider that its owner never chose.
    if not conversation.model and conversation.turns.filter(by_hand=False).exists():
        raise Refused("This chat's model was removed. Choose another one.")
    model = conversation.model or ChatModel.objects.offered_to(conversation.owner).first()
    if not model:
        raise Refused("There is no model yet. An admin can connect one.")
    _check_offered(model, conversation.owner)
    return model


def _check_offered(model: ChatModel, user: User) -> None:
    if reason := model.why_not_for(user):
        raise Refused(reason)


def _changed(conversation: Conversation) -> None:
    live.publish(topics.user(conversation.owner_id), "chats")
