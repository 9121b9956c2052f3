"""Going on with an HTTP server's session on a new connection, perhaps in another process.

The SDK takes a session's id only from the answer to its handshake. With the id merely set as a header, it would not
open the stream on which a server pings and asks questions. So the handshake is answered here, and never sent.
"""

import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID

from chatapp.lib.data import Data
from chatapp.servers.mcp.wire import Ticket


def replay_handshake(message: Data, ticket: Ticket) -> httpx2.Response | None:
    """None for a message that is no part of the handshake."""
    if message.get("method") == "notifications/initialized":
        return httpx2.Response(202)
    if message.get("method") != "initialize":
        return None
    result = {"protocolVersion": ticket.version, "capabilities": {"tools": {}}}
    answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
    return httpx2.Response(200, headers={MCP_SESSION_ID: ticket.session_id}, json=answer)
