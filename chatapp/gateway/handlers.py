"""The gateway's MCP methods. The SDK reads and writes each revision's messages."""

import json
import logging
from collections.abc import Awaitable, Callable
from functools import wraps
from importlib.metadata import version
from typing import Any
from uuid import UUID

import mcp
from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.inbound import validate_mcp_param_headers
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from chatapp import jobs, live
from chatapp.accounts.keyed_requests import tidy_key
from chatapp.calls.models import Call
from chatapp.gateway import catalog, comments, contents, limits, own_tools, tasks
from chatapp.gateway.exchanges import Cancelled, Context, Exchange, exchange_of
from chatapp.gateway.standings import Standing
from chatapp.lib.data import Data, as_object
from chatapp.lib.errors import OverLimit, Refused
from chatapp.lib.exact_json import read_float, read_object
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers.schemas.arguments import accept

Handler = Callable[[Context, Any], Awaitable[Any]]

KEY = "sayso/key"
SHORT = 5000  # bytes that take less time to read than to hand to a thread
OVER_LIMIT, CANCELLED = 429, -32800
INSTRUCTIONS = (
    "Sayso checks each tool call against the company's rules. A call that needs a person's approval has not run when "
    "it first answers. Tell the user who decides and give them the link, then call sayso_wait for the outcome."
)

logger = logging.getLogger("chatapp.gateway")


def _with_errors(handler: Handler) -> Handler:
    """A request that leads to no call has no result, only an MCP error."""

    @wraps(handler)
    async def handle(context: Context, params: Any) -> Any:
        try:
            return await handler(context, params)
        except mcp.MCPError:
            raise
        except OverLimit as refusal:
            raise mcp.MCPError(OVER_LIMIT, str(refusal)) from None
        except Refused as refusal:
            code = CANCELLED if isinstance(refusal, Cancelled) else types.INVALID_PARAMS
            raise mcp.MCPError(code, str(refusal)) from None
        except Exception as error:
            if not jobs.will_pass(error):
                logger.exception("agent=%s %s failed", exchange_of(context).agent.pk, context.method)
            words = "Sayso could not answer. Send the same request again in a moment: a call is not made twice."
            raise mcp.MCPError(types.INTERNAL_ERROR, words) from None

    return handle


async def list_tools(context: Context, _: Any) -> Data:
    exchange = exchange_of(context)
    offered = await catalog.list_tools(exchange.agent, exchange.label)
    tools = [*(tool for tool in offered if tool["name"] not in own_tools.NAMES), *own_tools.DEFINITIONS]
    return {"resultType": "complete", "tools": tools, "ttlMs": 0, "cacheScope": "private"}


async def call_tool(context: Context, params: types.CallToolRequestParams) -> Data:
    exchange = exchange_of(context)
    if params.name == own_tools.WITHDRAW:
        return await _withdraw(exchange, own_tools.call_in(params.arguments or {}))
    # From 2026 on, only a disconnection cancels.
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS and context.request_id is not None:
        exchange.heed_cancellation_of(context.request_id)
    with limits.holding(exchange.agent):
        if params.name == own_tools.WAIT:
            return await _wait(context, params.arguments or {})
        return await _call(context, params)


async def _call(context: Context, params: types.CallToolRequestParams) -> Data:
    exchange, key = exchange_of(context), as_object(params.meta).get(KEY)
    if not isinstance(key, str | None):
        raise Refused(f"_meta[“{KEY}”] must be text.")
    tool = await catalog.find_tool(exchange.agent.user, exchange.label, params.name)
    if len(exchange.body) > SHORT:
        arguments = await in_thread(_exact_arguments, exchange.body)
    else:
        arguments = _exact_arguments(exchange.body)
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        assert context.request
        if fault := validate_mcp_param_headers(tool.input_schema, arguments, context.request.headers):
            raise mcp.MCPError(fault.code, fault.message, fault.data)

    submitted = await exchange.submit(tool, arguments, tidy_key(key or ""))
    standing = await exchange.watch.until(
        submitted.call.pk, lambda now: bool(now.waits_for), context.session.report_progress
    )
    is_task = bool(standing.waits_for) and tasks.are_declared(context)
    await exchange.replies_with(standing, is_task=is_task)
    if is_task:
        return {**tasks.describe(exchange, standing), "resultType": "task"}
    return _shaped(context, standing.result(exchange.origin, submitted.repeat, is_read=tool.claims_read_only))


def _exact_arguments(body: bytes) -> Data:
    """The SDK's parser would round a long number, and keep one of two values with the same name."""
    try:
        message = json.loads(body, object_pairs_hook=read_object, parse_float=read_float)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The request cannot be read in only one way: {error}.") from None
    return accept(message["params"].get("arguments") or {})


async def _wait(context: Context, arguments: Data) -> Data:
    exchange = exchange_of(context)
    at_first: str | None = None

    def has_news(standing: Standing) -> bool:
        nonlocal at_first
        if at_first is None:
            at_first = standing.waits_for
        return standing.has_new_question or standing.waits_for not in ("", at_first)

    call_id, seconds = own_tools.call_in(arguments), own_tools.seconds_in(arguments)
    remark = ""
    if note := own_tools.note_in(arguments):
        remark = await exchange.add_note(call_id, note)
        if remark != comments.ADDED:
            seconds = 0  # The agent must not wait in the belief that it has answered.
    standing = await exchange.watch.until(call_id, has_news, context.session.report_progress, seconds)
    await exchange.replies_with(standing)
    return _shaped(context, standing.result(exchange.origin, remark=remark))


async def _withdraw(exchange: Exchange, call_id: UUID) -> Data:
    standing = await exchange.withdraw(call_id)
    is_withdrawn = standing.call.state == Call.State.CANCELLED
    if is_withdrawn:
        words = "The call is withdrawn. It has not run."
        if standing.call.started_at or standing.call.was_restored:
            words = "The call is withdrawn, and will not be sent again. Some of it may have run."
    else:
        why = "it has ended" if standing.is_over else "it was already sent"
        words = f"It is too late to withdraw this call: {why}. Call sayso_wait for its outcome."
    meta = standing.meta(exchange.origin)
    return {"resultType": "complete", **contents.of_text(words), "isError": not is_withdrawn, "_meta": meta}


def _shaped(context: Context, result: Data) -> Data:
    """Before 2026, structured content could only be an object."""
    structured = result.get("structuredContent", {})
    if not isinstance(structured, dict) and context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        result = {**result, "structuredContent": {"result": structured}}
    return {"resultType": "complete", **result}


def pass_on_cancel(agent_id: int, body: bytes) -> None:
    """A stateless server gets this notification apart from its request, perhaps in another process."""
    try:
        message = types.CancelledNotification.model_validate_json(body)
    except ValueError:
        return
    live.send(topics.agent(agent_id), {"kind": "cancel", "request": message.params.request_id})


server: Server[Any] = Server(
    "sayso",
    version=version("sayso"),
    title="Sayso",
    instructions=INSTRUCTIONS,
    get_tool_input_schema=lambda _: None,  # `_call` checks the headers, once it has found the tool.
    on_list_tools=_with_errors(list_tools),
    on_call_tool=_with_errors(call_tool),
)
server.middleware.clear()  # The SDK's own makes a span for each request.
server.extensions[tasks.EXTENSION] = {}
for _name, _handler in {"get": tasks.get, "update": tasks.update, "cancel": tasks.cancel}.items():
    server.add_request_handler(f"tasks/{_name}", tasks.Params, _with_errors(_handler))
