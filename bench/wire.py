"""MCP requests without an SDK, for agents that must be cheap, or hang up at a chosen moment."""

import json
from typing import Any

Data = dict[str, Any]
OLD, NEW = "2025-11-25", "2026-07-28"
TASKS = "io.modelcontextprotocol/tasks"


def request(
    token: str, revision: str, method: str, params: Data, *, has_tasks: bool = False
) -> tuple[dict[str, str], str]:
    """The headers and the body. The gateway is stateless, so no handshake need come first."""
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": revision,
    }
    if revision == NEW:
        headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name") or params["taskId"]}
        envelope = {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {"extensions": {TASKS: {}}} if has_tasks else {},
        }
        params = params | {"_meta": params.get("_meta", {}) | envelope}
    return headers, json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


def messages(body: bytes) -> list[Data]:
    """Those of a JSON reply, or the whole ones so far of an event stream."""
    if body.startswith(b"{"):
        return [json.loads(body)]
    *lines, _unfinished = body.split(b"\n")
    return [json.loads(line.removeprefix(b"data:")) for line in lines if line.startswith(b"data: {")]
