"""MCP's tasks extension. A task is a call that needs a person, under the same id."""

from datetime import datetime
from uuid import UUID

import mcp
from mcp import types
from mcp.shared.inbound import decode_header_value
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import Field

from chatapp.gateway import actions, own_tools
from chatapp.gateway.exchanges import Context, Exchange, exchange_of
from chatapp.gateway.standings import Standing
from chatapp.lib.data import Data

EXTENSION = "io.modelcontextprotocol/tasks"
POLL_MS = 2000


class Params(types.RequestParams):
    task_id: str = Field(alias="taskId")


def are_declared(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    return bool(is_modern and capabilities and EXTENSION in (capabilities.extensions or {}))


def describe(exchange: Exchange, standing: Standing) -> Data:
    call = standing.call
    changed_at: datetime = call.finished_at or call.started_at or call.approved_at or call.created_at
    task = {
        "taskId": str(call.pk),
        "status": "working",
        "createdAt": call.created_at.isoformat(),
        "lastUpdatedAt": changed_at.isoformat(),
        "ttlMs": None,
        "pollIntervalMs": POLL_MS,
        "_meta": standing.meta(exchange.origin),
    }
    if not standing.is_over:
        lines = [f"{standing.status} {standing.url(exchange.origin)}", *standing.asking]
        return task | {"statusMessage": "\n".join(lines)}
    if call.note == actions.WITHDRAWN:
        return task | {"status": "cancelled"}
    return task | {"status": "completed", "result": {"resultType": "complete", **standing.result(exchange.origin)}}


def _task_id(context: Context, params: Params) -> UUID:
    if not are_declared(context):
        needed: Data = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
        raise mcp.MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "The request must declare tasks.", needed)
    assert context.request
    if decode_header_value(context.request.headers.get("mcp-name")) != params.task_id:
        raise mcp.MCPError(types.HEADER_MISMATCH, "The Mcp-Name header must be the request's “taskId”.")
    return own_tools.call_in({"call": params.task_id})


async def get(context: Context, params: Params) -> Data:
    exchange = exchange_of(context)
    standing = await exchange.read(_task_id(context, params))
    await exchange.replies_with(standing, is_task=True)
    return describe(exchange, standing)


async def update(context: Context, params: Params) -> Data:
    """No task asks for input: a server's question goes to a person, in Sayso."""
    await exchange_of(context).read(_task_id(context, params))
    return {}


async def cancel(context: Context, params: Params) -> Data:
    await exchange_of(context).withdraw(_task_id(context, params))
    return {}
