"""Storing what a response brought, and deciding how its turn goes on."""

import logging
from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.audit.actions import record
from chatapp.calls import states, unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.sending import delays
from chatapp.chats import kept_calls, steps, turns
from chatapp.chats.actions import withdraw_calls
from chatapp.chats.models import Item, Proposal, Response, Turn
from chatapp.chats.traces.models import Exchange
from chatapp.engine import remote_copies, tracing
from chatapp.engine.request import containers, context, inputs
from chatapp.engine.response import generated_files, hosted, proposals
from chatapp.engine.toolset import Toolset
from chatapp.lib import locks, rows
from chatapp.lib.data import Data
from chatapp.lib.prepared import Prepared
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.providers import chaining
from chatapp.providers.errors import ModelError, StaleRequest
from chatapp.providers.reading import Reading
from chatapp.servers.mcp.results import Outcome
from chatapp.usage.actions import tell_budgets

State = Call.State
Reuse = Response.Reuse
logger = logging.getLogger("chatapp.turns")
MOST_REFUSALS = 50  # that a turn answers by asking again, before its owner has to
LONGEST_CAUSE = 600  # of the provider's words in a call's note

_UNSENT = Outcome(State.FAILED, "The provider did not take its approval. Nothing was sent.", unsent=True)
_AT_THE_END = ("state", "text", "remote_id", "usage", "hosted_tools", "progress", "cut_short", "finished_at")
_CUT_SHORT = {
    "max_output_tokens": "it reached the model's length limit",
    "length": "it reached the model's length limit",
    "context_window": "it filled the model's context",
    "content_filter": "the provider's content filter stopped it",
}


@Prepared
def _response(pk: int) -> QuerySet[Response]:
    return Response.objects.select_related("turn__conversation__owner", "turn__run").filter(pk=pk)


@Prepared
def _owner_of(pk: int) -> QuerySet[Response, int]:
    return Response.objects.filter(pk=pk).values_list("turn__conversation__owner", flat=True)


def close_response(
    response_id: int,
    toolset: Toolset | None,
    reading: Reading,
    streamed: str,
    copied: generated_files.Copies | None = None,
) -> None:
    """Without a toolset (its model is gone, or we failed), nothing of the reading but its error is used."""
    scrubber = toolset.scrubber if toolset else Scrubber([])
    data = scrubber.data([generated_files.without_images(item) for item in reading.items])
    if toolset:
        proposals.read_ahead(data, toolset)
    # A provider that ran a call unasked gets no more hosted servers, which changes the policy for everyone.
    with locks.policy() if hosted.ran_unasked(response_id, data) else locks.transaction():
        locks.requester(_owner_of.first(response_id))
        spend = tracing.closed(response_id, reading, streamed)
        response = _response.first(response_id)
        if toolset:
            remote_copies.note_response(response, toolset, reading)
        if response:
            _store(response, data, toolset, reading, streamed, copied or generated_files.Copies())
        if spend:
            tell_budgets(spend)


def _store(
    response: Response,
    data: list[Data],
    toolset: Toolset | None,
    reading: Reading,
    streamed: str,
    copied: generated_files.Copies,
) -> None:
    scrubber = toolset.scrubber if toolset else Scrubber([])
    if sent := hosted.sent_with(response.pk):
        hosted.note_outcomes(sent, data)
    if response.state != Response.State.STREAMING:
        # The sweep gave up on it first. All that can still count is a late outcome, or that nothing was sent.
        if reading.error and reading.error.refused:
            for call in list(response.sent_calls.exclude(deadline=None)):
                _keep_or_fail(call)
        return
    if reading.error and reading.error.refused:
        _take_back(response, reading.error, scrubber)
        return

    items = [Item(response=response, data=entry) for entry in data]
    rows.insert_all(items)
    said = "\n\n".join(filter(None, (item.text for item in items)))
    response.state = Response.State.BROKEN if reading.error else Response.State.COMPLETE
    response.text = (streamed or said) if reading.error else (said or streamed)
    response.remote_id, response.usage = scrubber.text(reading.id), scrubber.data(reading.usage)
    response.hosted_tools = sorted({*response.hosted_tools, *steps.tools_in(data)})
    response.progress, response.cut_short = response.progress if reading.error else [], bool(reading.cut_short)
    response.finished_at = timezone.now()
    rows.store(response, *_AT_THE_END)
    record(f"response.{response.state}", response.turn, response=response.pk, hosted_tools=response.hosted_tools)
    generated_files.keep(response, items, reading.items, copied)
    if toolset:
        context.tell_if_full(response.turn, toolset.model, reading.usage)

    reported = any(map(hosted.is_report, data))
    accounted_for = not (sent or reported) or _account_for_sent_calls(response, items, reading, toolset)
    if toolset and not reading.error:
        accounted_for &= proposals.propose_calls(response, items, reading, toolset)
    if toolset and accounted_for and not reading.error and not reading.cut_short:
        may_chain = chaining.may_chain(toolset.model.provider, toolset.model.name)
        stored = may_chain and toolset.stores and response.remote_id
        rows.change(response, reuse=Reuse.CHAIN if stored else Reuse.ITEMS)
    elif sent:
        _flatten_hosted_calls(response.turn)
    if not (toolset and reading.error and _go_on_without_a_server(response, reading.error, toolset)):
        _go_on(response, reading, scrubber)


def _take_back(response: Response, error: ModelError, scrubber: Scrubber) -> None:
    """The request was not accepted, so its calls were not sent, and their approvals stand."""
    turn = response.turn
    is_postponed = False
    sent, exchange = list(response.sent_calls.all()), Exchange.objects.filter(response=response).first()
    for call in sent:
        if call.state != State.RUNNING:  # the sweep had already given it up as unknown
            is_postponed |= _keep_or_fail(call)
        elif isinstance(error, StaleRequest) and delays.postpone(
            call, replace(_UNSENT, note=error.message, may_pass=True)
        ):
            is_postponed = True
        else:
            states.take_back(call)
    response.delete()
    turn.refresh_from_db()
    without = error.retry_without
    if without is None and _simplify_history(turn, error, has_approvals=bool(sent)):
        without = []
    can_mend = without is not None or (error.too_long and context.can_go_smaller(turn))
    can_mend = can_mend or bool(turn.is_open and error.lost_file and containers.forget_uploads(turn))
    # A turn that its owner tries again keeps its refusals, so it stops at each multiple of the limit.
    refused = turn.exchanges.filter(response=None)
    if turn.is_open and (is_postponed or (can_mend and refused.count() % MOST_REFUSALS != 0)):
        if exchange:
            Exchange.objects.filter(pk=exchange.pk).update(retry_without=without)
        turns.follow_calls(turn.pk)
    elif turn.is_open:
        _fail(turn, error, scrubber)
    else:
        for call in turn.calls.unsent():
            states.move(call, State.CANCELLED, note="Withdrawn by Stop.")
        turns.announce(turn)


def _keep_or_fail(call: Call) -> bool:
    """For a call that was given up as unknown, though its approval never left. True if it is approved again."""
    if call.state == State.UNKNOWN and delays.postpone(call, _UNSENT):
        return True
    states.answer(call, _UNSENT.state, _UNSENT.note, "")
    return False


def _simplify_history(turn: Turn, error: ModelError, *, has_approvals: bool) -> bool:
    """A refusal may be about the history, so each one makes the next request lean less on the provider.

    True if that request is worth making at once.
    """
    earlier = Response.objects.filter(turn__conversation=turn.conversation_id)
    is_plain = not earlier.filter(reuse__gt=Reuse.PLAIN).exists()
    unchained = (error.gone or error.bad_request) and earlier.filter(reuse=Reuse.CHAIN).update(reuse=Reuse.ITEMS)
    if error.bad_request and not unchained:
        earlier.update(reuse=Reuse.PLAIN)
    if error.gone or error.lost_file or not error.bad_request:
        return bool(error.gone and unchained)
    # Files are given up for no stated reason only when the person, too, has tried again in vain.
    notices = len(turn.notices)
    inputs.withhold_suspects(turn, error.detail, is_last_resort=is_plain and not error.is_repeat)
    is_about_files = len(turn.notices) > notices
    return not (is_plain or is_about_files or error.is_filtered or has_approvals)


def _account_for_sent_calls(response: Response, items: list[Item], reading: Reading, toolset: Toolset | None) -> bool:
    """Give each call that the request approved its end. True if each approval is provably used up."""
    matched = hosted.match(hosted.sent_with(response.pk), [item.data for item in items])
    accounted_for = len(matched) == response.sent_calls.count()
    for position, item in enumerate(items):
        if call := matched.get(position):
            Proposal.objects.filter(call=call).update(report=item)
            # A provider that does not name the approval it used keeps it alive, and would run the same call unasked.
            accounted_for &= bool(item.data.get("approval_request_id")) and call.state != State.UNKNOWN
        elif toolset and hosted.is_report(item.data):
            proposals.record_unapproved(response.turn, item, toolset)
            accounted_for = False
    is_whole = not reading.error and not reading.cut_short
    none_went_missing = is_whole and reading.calls_begun <= sum(hosted.is_report(item.data) for item in items)
    broke_off = "The provider broke off before it reported on this call."
    if reading.error and toolset:
        said = toolset.scrubber.text(f"{reading.error.cause} {reading.error.detail}")
        broke_off = f"{broke_off} {clip(said.strip(), LONGEST_CAUSE)}"
    for call in response.sent_calls.filter(state=State.RUNNING):
        if none_went_missing:
            states.move(call, State.FAILED, note="The provider finished without running this call.")
        else:
            states.move(call, State.UNKNOWN, note=broke_off)
    return accounted_for


def _flatten_hosted_calls(turn: Turn) -> bool:
    """From now on, carry this chat's hosted calls as plain history. False if they already are."""
    responses = Response.objects.filter(turn__conversation=turn.conversation_id, reuse__gt=Reuse.PLAIN)
    responses.filter(reuse=Reuse.CHAIN).update(reuse=Reuse.ITEMS)
    return bool(
        responses.filter(pk__in=responses.filter(proposals__call__hosted=True).values("pk")).update(reuse=Reuse.PLAIN)
    )


def _go_on_without_a_server(response: Response, error: ModelError, toolset: Toolset) -> bool:
    """One server that the provider cannot list fails the whole request. Ask again without it."""
    turn = Turn.objects.get(pk=response.turn_id)
    if error.unreachable is None or not turn.is_open or response.sent_calls.exists():
        return False
    suspects = [server for label, server in toolset.hosted.items() if error.unreachable in (label, "")]
    for server in suspects:
        which = "it" if len(suspects) == 1 else "one of this chat's hosted servers, and did not say which"
        unavailable_servers.leave_out(turn.run, server, f"{toolset.model.provider.title} could not reach {which}.")
    if suspects:
        turns.announce(turn)
        turns.follow_calls(turn.pk)
    return bool(suspects)


def _go_on(response: Response, reading: Reading, scrubber: Scrubber) -> None:
    turn = response.turn
    if made := list(turn.calls.all()) if states.of_run(turn.pk) else []:
        turn.refresh_from_db()  # they have moved it
    state = turn.state
    if turn.is_open:
        _take_next_step(response, made, reading, scrubber)
    if turn.state == state:  # otherwise its move was announced
        turns.announce(turn)


def _take_next_step(response: Response, made: list[Call], reading: Reading, scrubber: Scrubber) -> None:
    turn = response.turn
    in_doubt = next((call for call in made if call.state == State.UNKNOWN), None)
    if reading.error and reading.error.too_long and context.can_go_smaller(turn):
        turns.follow_calls(turn.pk)
    elif in_doubt and response.is_last:
        message = f"This turn ended because no answer came for “{in_doubt.title}”. The call was not sent again."
        _fail(turn, ModelError(message, reading.error.message if reading.error else "", layer="tool"), scrubber)
    elif in_doubt:
        turns.follow_calls(turn.pk)  # the model has yet to be told
    elif reading.error:
        _fail(turn, reading.error, scrubber)
    elif response.is_last and len(made) + kept_calls.count_joins(turn) > settings.MAX_CALLS_PER_TURN:
        message = f"This turn reached the limit of {settings.MAX_CALLS_PER_TURN} tool calls. Send a message to go on."
        _fail(turn, ModelError(message, layer="policy"), scrubber)
    elif reading.cut_short:
        why = _CUT_SHORT.get(reading.cut_short, "the provider ended it early")
        if "length limit" in why and (limit := turn.conversation.options.max_output_tokens):
            why = f"it reached this chat's limit of {limit:,} output tokens"
        turns.add_notice(turn, f"The answer was cut off: {why}.")
        turns.move(turn, Turn.State.DONE)
    elif response.joins or (made and not response.is_last and response.proposals.filter(report=None).exists()):
        turns.follow_calls(turn.pk)
    elif response.text or response.items.filter(attachments__isnull=False).exists():
        turns.move(turn, Turn.State.DONE)
    elif turn.conversation.turns.filter(run__calls__hosted=True).exists() and _flatten_hosted_calls(turn):
        turns.follow_calls(turn.pk)  # some providers end in silence on a denial, and never tell the model of it
    else:
        turns.add_notice(turn, "The model ended without an answer. Send a message to go on.")
        turns.move(turn, Turn.State.DONE)


def _fail(turn: Turn, error: ModelError, scrubber: Scrubber) -> None:
    logger.warning("turn=%s state=failed failure=%s %a", turn.pk, error.layer, error.message)
    turns.move(turn, Turn.State.FAILED, layer=error.layer, message=error.message, detail=scrubber.text(error.detail))


@locks.transaction()
def give_up(turn_id: str) -> None:
    """Our own code failed. End the turn, rather than leave it running or try for ever."""
    states.lock_run(turn_id)
    error = ModelError(f"{jobs.FAULT} Try again.")
    for response in Response.objects.filter(turn__pk=turn_id, state=Response.State.STREAMING):
        close_response(response.pk, None, Reading(error=error), response.text)
    for turn in Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING):
        if turn.calls.filter(state__in=Call.OPEN, hosted=False).exists():
            continue  # Direct calls need nothing of the turn, and the end of the last one leads here again.
        _fail(turn, error, Scrubber([]))
        # What a person approved stands, and Try again sends it.
        if not turn.calls.unsent().filter(decisions__isnull=False).exists():
            withdraw_calls(turn, "Withdrawn: the turn could not go on.")
