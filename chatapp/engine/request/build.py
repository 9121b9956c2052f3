"""Deciding whether a turn is ready for the model, and building its request. First and resumed requests are alike."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from chatapp.audit.actions import record
from chatapp.calls import gate, states, unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.sending import delays
from chatapp.calls.sending.preflight import Findings
from chatapp.chats import branches, kept_calls, turns
from chatapp.chats.actions import withdraw_calls
from chatapp.chats.models import Proposal, Response, Turn
from chatapp.chats.options import DEFAULT_INSTRUCTIONS, Options
from chatapp.engine import tracing
from chatapp.engine.request import containers, context, refusals
from chatapp.engine.request.history import History
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib import rows
from chatapp.lib.data import Data
from chatapp.lib.prepared import Remembered
from chatapp.providers.kinds import Ability
from chatapp.providers.models import Provider
from chatapp.usage import budgets

LONGEST_RESPONSE = timedelta(hours=1)
_LAST_WORD = "A monthly budget allows no more spending, so the model was asked to finish without more tools."
_EXTRA_OUTPUT: dict[Ability, str] = {
    "web_search": "web_search_call.action.sources",
    "code_interpreter": "code_interpreter_call.outputs",
}


@dataclass(frozen=True)
class Request:
    response: Response
    number: int  # of the responses that its turn had before
    toolset: Toolset
    body: Data
    sending: list[Call]  # the hosted calls that this request approves, and so counts as
    adaptation: refusals.Adaptation

    @property
    def send_by(self) -> datetime | None:
        return min((call.started_at + gate.SEND_WITHIN for call in self.sending if call.started_at), default=None)


@Remembered
def response_states(turn: Turn) -> QuerySet[Response, str]:
    return Response.objects.filter(turn=turn).values_list("state", flat=True)


def open_calls(turn: Turn) -> list[Call]:
    if not response_states(turn) or set(states.of_run(turn.pk)).isdisjoint(Call.OPEN):
        return []
    return list(turn.calls.filter(state__in=Call.OPEN).select_related("run", "proposal__item"))


def open_response(turn: Turn, findings: Findings) -> Request | None:
    """Call this in a transaction that holds the turn's lock, and has read the turn since."""
    earlier = response_states(turn)
    if Response.State.STREAMING in earlier:
        return None
    if problem := _problem(turn):
        withdraw_calls(turn, "Withdrawn: the turn could not go on.")
        turns.move(turn, Turn.State.FAILED, layer="model", message=problem)
        return None
    assert turn.model

    call_states = states.of_run(turn.pk) if earlier else []
    in_doubt = Call.State.UNKNOWN in call_states
    if in_doubt:
        if not set(call_states).isdisjoint(Call.OPEN):
            return None  # they wait for the settling
        unavailable_servers.stop_waiting(turn.pk)
    if unavailable_servers.awaits_sign_in(turn.pk):
        return None
    # Hosted approvals go back together, once every other call of the response has its answer.
    sending = open_calls(turn)
    if turn.model.provider.is_starting or any(call.state != Call.State.APPROVED or not call.hosted for call in sending):
        return None
    toolset = Toolset(turn, turn.model)
    states.lock_twins(sending)  # The claim needs these, and they come before the lock that a review can take.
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
    if sending and not gate.claim(sending):
        return None

    # Once a budget stops the turn, the model gets no new calls. Those that it has asked for already are decided and run
    # as usual, and it is asked once more, without tools, so that it hears how they ended.
    over_budget = "" if sending else budgets.why_stopped(turn.conversation.owner, turn.model)
    if over_budget and not in_doubt and not _owes_answers(turn):
        turns.move(turn, Turn.State.FAILED, layer="policy", message=over_budget)
        return None
    for notice in toolset.left_out:
        turns.add_notice(turn, notice)
    if over_budget:
        turns.add_notice(turn, _LAST_WORD)
    asked_for = len(call_states) + kept_calls.count_joins(turn)
    is_last = in_doubt or bool(over_budget) or (not sending and asked_for > settings.MAX_CALLS_PER_TURN)
    adapted = refusals.adapt(turn, toolset, _body(turn, toolset, is_last), sending)
    history = History(turn, toolset, set(sending), is_new=not earlier, may_chain=adapted.may_chain)
    body, exchange = context.fit(history, adapted.body)
    if "previous_response_id" not in body:
        containers.check_replay(turn, turn.model.provider)  # which may undo this transaction, claims included
    deadline = timezone.now() + LONGEST_RESPONSE
    response = rows.insert(Response(turn=turn, setup=toolset.setup, is_last=is_last, deadline=deadline))
    if sending:
        Proposal.objects.filter(call__in=sending).update(sent_in=response)
    tracing.opened(exchange, response, toolset, body, sending)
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


def _owes_answers(turn: Turn) -> bool:
    """Whether the model has yet to hear of a call. Of withdrawn ones it hears with the next message, as after Stop."""
    last = turn.responses.filter(state=Response.State.COMPLETE).last()
    return bool(last and last.proposals.exclude(call__state=Call.State.CANCELLED).exists())


def _body(turn: Turn, toolset: Toolset, is_last: bool) -> Data:
    """All but the input. Each of the chat's options is sent only when set, and only to a provider that takes it."""
    options, provider = toolset.options, toolset.model.provider
    reasoning = _reasoning(options, provider)
    include = [_EXTRA_OUTPUT[tool] for tool in _EXTRA_OUTPUT if options.uses(tool, provider)]
    if reasoning and not toolset.stores:
        include.append("reasoning.encrypted_content")
    body = _only_set(
        model=toolset.model.name,
        instructions=_instructions(turn),
        stream=True,
        temperature=options.temperature,
        top_p=options.top_p,
        max_output_tokens=options.max_output_tokens,
        store=options.store if toolset.stores else False,
        reasoning=reasoning,
        include=include if include and provider.can("include") else None,
    )
    if tools := toolset.definitions() + _provider_tools(options, provider, containers.file_ids(turn, provider)):
        body["tools"] = tools
        if is_last:
            body["tool_choice"] = "none"
    return body


def _reasoning(options: Options, provider: Provider) -> Data | None:
    """Only a chosen effort shows that the model reasons. One that does not would refuse a request for summaries."""
    if not options.reasoning_effort or not provider.can("reasoning_effort"):
        return None
    sums_up = options.reasoning_effort != "none" and provider.can("reasoning_summaries")
    return _only_set(effort=options.reasoning_effort, summary="auto" if sums_up else None)


def _provider_tools(options: Options, provider: Provider, file_ids: list[str]) -> list[Data]:
    location = _only_set(
        country=options.search_country,
        region=options.search_region,
        city=options.search_city,
        timezone=options.search_timezone,
    )
    details = {
        "web_search": _only_set(
            search_context_size=options.search_context_size,
            user_location={"type": "approximate", **location} if location else None,
        ),
        "code_interpreter": {"container": _only_set(type="auto", file_ids=file_ids or None)},
    }
    return [{"type": tool, **details.get(tool, {})} for tool in options.hosted_tools if provider.can(tool)]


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


def _only_set(**values: Any) -> Data:
    return {name: value for name, value in values.items() if value is not None}
