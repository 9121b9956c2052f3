"""Deciding whether a turn is ready for the model, and building its request. First and resumed requests are alike."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from chatapp.audit.actions import record
from chatapp.calls import gate, states, unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.sending import delays
from chatapp.calls.sending.preflight import Findings
from chatapp.chats import branches, turns
from chatapp.chats.actions import withdraw_calls
from chatapp.chats.instructions import DEFAULT_INSTRUCTIONS
from chatapp.chats.models import Proposal, Response, Turn
from chatapp.engine import budget_limit, tracing
from chatapp.engine.request import containers, context, parameters, refusals
from chatapp.engine.request.history import History
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib import locks
from chatapp.lib.prepared import Prepared

LONGEST_RESPONSE = timedelta(hours=1)


@dataclass(frozen=True)
class Request:
    response: Response
    number: int  # of the responses that its turn had before
    toolset: Toolset
    body: dict[str, Any]
    sending: list[Call]  # the hosted calls that this request approves, and so counts as
    adaptation: refusals.Adaptation

    @property
    def send_by(self) -> datetime | None:
        return min((call.started_at + gate.SEND_WITHIN for call in self.sending if call.started_at), default=None)


@Prepared
def _running(turn_id: UUID) -> QuerySet[Turn]:
    turns = Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING, by_hand=False)
    return turns.select_related("conversation__owner", "model__provider", "parent", "run")


@Prepared
def _response_states(turn: Turn) -> QuerySet[Response, str]:
    return Response.objects.filter(turn=turn).values_list("state", flat=True)


def running(turn_id: str) -> Turn | None:
    return _running.first(UUID(turn_id))


@locks.transaction()
def open_response(turn_id: str, findings: Findings) -> Request | None:
    states.lock_run(turn_id)
    turn = running(turn_id)
    if not turn:
        return None
    earlier = _response_states(turn)
    if Response.State.STREAMING in earlier:
        return None
    if problem := _problem(turn):
        withdraw_calls(turn, "Withdrawn: the turn could not go on.")
        turns.move(turn, Turn.State.FAILED, layer="model", message=problem)
        return None
    assert turn.model

    call_states = turns.call_states(turn.pk)
    in_doubt = Call.State.UNKNOWN in call_states
    if in_doubt:
        if not set(call_states).isdisjoint(Call.OPEN):
            return None  # they wait for the settling
        unavailable_servers.stop_waiting(turn.pk)
    if unavailable_servers.awaits_sign_in(turn.pk):
        return None
    # Hosted approvals go back together, once every other call of the response has its answer.
    sending = (
        list(turn.calls.filter(state__in=Call.OPEN).select_related("run", "proposal__item")) if call_states else []
    )
    if turn.model.provider.is_starting or any(call.state != Call.State.APPROVED or not call.hosted for call in sending):
        return None
    toolset = Toolset.of(turn, turn.model)
    for call in sending:
        gate.review(call)
        # The provider routes an approval by label, which must still lead to the server that was judged.
        if call.state in Call.UNSENT and toolset.hosted.get(call.server_label) != call.server:
            why = toolset.absent.get(call.server_id or 0, "")
            states.move(
                call, Call.State.CANCELLED, note=f"Withdrawn: its server is no longer in this chat. {why}".strip()
            )
    # A call that was approved after the servers were listed has enqueued another step, which lists them again.
    if any(call.pk not in findings or call.state != Call.State.APPROVED for call in sending):
        return None
    if troubled := {call: finding for call in sending if (finding := findings[call.pk])}:
        for call, finding in troubled.items():
            delays.postpone_or_fail(call, finding)
        return None  # the end of a call or of its delay enqueues the next step
    if not gate.claim(sending):
        return None

    over_budget = "" if sending else budget_limit.why_stopped(turn)
    if over_budget and not in_doubt and not budget_limit.owes_answers(turn):
        turns.move(turn, Turn.State.FAILED, layer="policy", message=over_budget)
        return None
    for notice in [*toolset.left_out, *([budget_limit.LAST_WORD] if over_budget else [])]:
        turns.add_notice(turn, notice)
    is_last = in_doubt or bool(over_budget) or (not sending and len(call_states) > settings.MAX_CALLS_PER_TURN)
    adapted = refusals.adapt(turn, toolset, _body(turn, toolset, is_last), sending)
    for notice in filter(None, adapted.notices):
        turns.add_notice(turn, notice)
    history = History(turn, toolset, set(sending), is_new=not earlier, may_chain=adapted.may_chain)
    body, fit = context.fit(history, adapted.body)
    if "previous_response_id" not in body:
        containers.check_replay(turn, turn.model.provider)  # which may undo this transaction, claims included
    context.tell(turn, fit)
    response = Response.objects.create(
        turn=turn, setup=toolset.setup, is_last=is_last, deadline=timezone.now() + LONGEST_RESPONSE
    )
    if sending:
        Proposal.objects.filter(call__in=sending).update(sent_in=response)
    tracing.opened(response, toolset, body, fit, sending)
    record("response.requested", turn, response=response.pk, model=turn.model_id)
    if earlier:  # otherwise pages already show the place where its text will come
        turns.announce(turn)
    return Request(response, len(earlier), toolset, body, sending, adapted)


def _problem(turn: Turn) -> str:
    if not turn.conversation.owner.is_active:
        return "The account was closed before this answer was finished."
    if not turn.model:
        return "This chat's model was removed. Choose another one, then try again."
    if reason := turn.model.why_not_for(turn.conversation.owner):
        return reason
    if turn.model.provider.has_failed:
        return f"{turn.model.provider.status.get('message')} Choose another model, then try again."
    return ""


def _body(turn: Turn, toolset: Toolset, is_last: bool) -> dict[str, Any]:
    """All but the input."""
    provider = toolset.model.provider
    body = {
        "model": toolset.model.name,
        "instructions": _instructions(turn),
        "stream": True,
        **parameters.settings(toolset.options, provider),
    }
    hosted_tools = parameters.hosted_tools(toolset.options, provider, containers.file_ids(turn, provider))
    if tools := toolset.definitions() + hosted_tools:
        body["tools"] = tools
        if is_last:
            body["tool_choice"] = "none"
    return body


def _instructions(turn: Turn) -> str:
    """Hidden writes go by name alone: their arguments and results are not to be trusted as instructions are."""
    given = turn.conversation.instructions or DEFAULT_INSTRUCTIONS
    if not branches.has_hidden_turns(turn.conversation_id):
        return given
    wrote = branches.hidden_writes(turn.conversation_id).order_by().values_list("server_label", "tool").distinct()
    if not (names := sorted(function_name(label, tool) for label, tool in wrote)):
        return given
    return (
        f"{given}\n\nIn another version of this conversation, which you cannot see, these tools ran or may have: "
        f"{', '.join(names)}. What they did was not undone. Tell the user so if you use one of them again."
    )
