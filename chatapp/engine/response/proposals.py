"""Turning the items in which a model asks for tools into calls."""

from contextlib import suppress

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import gate, states
from chatapp.calls.gate import reading_ahead
from chatapp.calls.models import Call
from chatapp.calls.sending.results import keep_result
from chatapp.chats import kept_calls, turns
from chatapp.chats.models import Item, Proposal, Response, Turn
from chatapp.engine.response import hosted
from chatapp.engine.toolset import Toolset
from chatapp.lib import rows
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.scrub import MASK
from chatapp.notifications.actions import News, tell
from chatapp.notifications.models import Channel, Notice
from chatapp.providers.actions import stop_hosting
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading
from chatapp.servers.models import Server, Tool
from chatapp.servers.schemas import arguments
from chatapp.usage import budgets

State = Call.State
PROPOSALS = ("function_call", "mcp_approval_request")


def propose_calls(response: Response, items: list[Item], reading: Reading, toolset: Toolset) -> bool:
    """False if some have no answer to be chained to: the model asked for too many, or a hosted one joined a call."""
    asked = [(item, raw) for item, raw in zip(items, reading.items, strict=True) if item.data.get("type") in PROPOSALS]
    if not asked:
        return True
    turn = response.turn
    withdrawn = ""
    if response.is_last or reading.cut_short or not turn.is_open or State.UNKNOWN in states.of_run(turn.pk):
        withdrawn = "Withdrawn: the turn had ended."
    elif turn.model and budgets.why_stopped(turn.conversation.owner, turn.model):
        withdrawn = "Withdrawn: a monthly budget allows no more spending."
    servers = {tool.server_id for tool in toolset.functions.values()} | {each.pk for each in toolset.hosted.values()}
    if Server.objects.filter(pk__in=servers).count() < len(servers):
        toolset = Toolset(turn, toolset.model)  # one was removed while the model answered
    most = settings.MAX_CALLS_PER_TURN + 1
    for item, raw in asked[:most]:
        held_secret = toolset.scrubber.finds(str(raw.get("arguments")))
        _propose(turn, item, toolset, held_secret=held_secret, withdrawn=withdrawn)
    if any(response.call_joined_by(item) and item.data["type"] != "function_call" for item, _ in asked):
        return False
    return len(asked) <= most


def _propose(turn: Turn, item: Item, toolset: Toolset, *, held_secret: bool, withdrawn: str) -> None:
    """A proposal gets a row or joins one, and so has an answer. `withdrawn` is why the turn takes no more, if so."""
    call, tool = _draft(turn, item, toolset)
    try:
        call.set_arguments(_arguments_in(item.data))
        if not tool:
            raise Refused("The model asked for a tool that this chat does not have.")
        arguments.check_call(call.arguments, tool.input_schema)
    except Refused as problem:
        call.state, call.note = State.FAILED, str(problem)
    if withdrawn:
        call.state, call.note = State.CANCELLED, withdrawn
    elif held_secret:
        # The card would show the mask while the provider sent the real thing.
        call.state, call.note = State.BLOCKED, f"Its arguments held one of this chat's credentials, shown as {MASK}."
    elif call.position >= settings.MAX_CALLS_PER_TURN:
        call.state, call.note = State.BLOCKED, f"A turn can make at most {settings.MAX_CALLS_PER_TURN} calls."
    if call.state:
        states.create(call)
    elif kept := kept_calls.identical_to(call, turn):
        rows.change(item.response, joins={**item.response.joins, str(item.pk): str(kept.pk)})
        record("call.joined", kept, call.requester, turn=str(turn.pk))
        return
    else:
        gate.admit(call)
    rows.insert(Proposal(call=call, response=item.response, item=item))


def record_unapproved(turn: Turn, item: Item, toolset: Toolset) -> None:
    """The provider ran a tool without asking. We cannot undo it, but we can show it and not let it happen again."""
    call, _ = _draft(turn, item, toolset)
    call.note = "The provider ran this without approval."
    try:
        call.set_arguments(_arguments_in(item.data))
    except Refused:
        call.note += " It had arguments that could not be read exactly, so they are not shown."
    outcome = hosted.outcome_of(item.data, call)
    call.state, call.result, call.started_at = outcome.state, outcome.result, timezone.now()
    call.basis, call.attempts = {"unasked": True}, 1
    states.create(call)
    Proposal.objects.create(call=call, response=item.response, item=item, report=item)
    keep_result(call, outcome)
    provider = toolset.model.provider
    if stop_hosting(provider, call.pk):
        _tell_admins(provider, call)
    turns.add_notice(turn, f"{provider.title} ran “{call.title}” without approval. It gets no more hosted servers.")


def read_ahead(items: list[Data], toolset: Toolset) -> None:
    """Before the transaction that proposes these."""
    for data in [data for data in items if data.get("type") in PROPOSALS][: settings.MAX_CALLS_PER_TURN]:
        if tool := _find_tool(data, toolset):
            with suppress(Refused):
                reading_ahead.of_arguments(tool.server_id, tool.name, _arguments_in(data))


def _draft(turn: Turn, item: Item, toolset: Toolset) -> tuple[Call, Tool | None]:
    name, is_hosted = str(item.data.get("name")), item.data["type"] != "function_call"
    tool = _find_tool(item.data, toolset)
    if is_hosted:
        label = str(item.data.get("server_label"))
    else:
        label, _, name = (tool.server.label, "", tool.name) if tool else name.rpartition("__")
    call = states.draft(turn.run, tool)
    call.server_label, call.tool, call.hosted = label[:128], name[:128], is_hosted
    return call, tool


def _find_tool(data: Data, toolset: Toolset) -> Tool | None:
    name = str(data.get("name"))
    if data["type"] == "function_call":
        return toolset.functions.get(name)
    server = toolset.hosted.get(str(data.get("server_label")))
    return next((tool for tool in server.tools.all() if tool.name == name), None) if server else None


def _arguments_in(data: Data) -> Data:
    given = data.get("arguments") or ""
    return arguments.parse(given) if isinstance(given, str) else arguments.accept(given)


def _tell_admins(provider: Provider, call: Call) -> None:
    """The tool's name is the provider's word, so it stays out."""
    news = News(
        Notice.Event.UNASKED,
        f"{provider.title} ran a tool without approval",
        "The call is on record. The provider gets no more hosted servers until an admin allows them again.\n"
        "It has had the tokens of those servers, so consider replacing them.",
        reverse("call_activity", args=[call.pk]),
        {"provider": provider.name, "call": str(call.pk)},
    )
    tell(news, User.objects.admins(), Channel.objects.filter(reviewers=None))
