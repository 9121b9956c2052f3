"""Servers for the replies that the MCP SDK's own server cannot produce."""

from typing import NamedTuple

from starlette.responses import JSONResponse, Response

from tests.fakes.server import LoopbackServer

HANDSHAKE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "raw", "version": "1"},
}


class RawServer(LoopbackServer):
    """A 2025-era Streamable HTTP server. `pages` maps a cursor, None at first, to a tools/list result."""

    def __init__(self, pages=None, result=None, error=None):
        self.pages = {None: {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}} | (pages or {})
        self.result = {"content": []} if result is None else result
        self.error = error
        self.calls = []

    @property
    def url(self):
        return f"{self.origin}/mcp"

    async def respond(self, request):
        if request.method != "POST":
            return Response(status_code=405)
        message = await request.json()
        if "id" not in message:
            return Response(status_code=202)
        answer = self._answer(message["method"], message.get("params") or {})
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], **answer})

    def _answer(self, method, params):
        match method:
            case "initialize":
                return {"result": HANDSHAKE}
            case "tools/list" if params.get("cursor") in self.pages:
                return {"result": self.pages[params.get("cursor")]}
            case "tools/list":
                return {"error": {"code": -32602, "message": "Invalid cursor"}}
            case "tools/call":
                self.calls.append((params["name"], params.get("arguments")))
                return {"error": self.error} if self.error else {"result": self.result}
        return {"error": {"code": -32601, "message": "Method not found"}}


class Received(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class StaticServer(LoopbackServer):
    """Answers every request the same way, whatever its path."""

    def __init__(self, status=200, body="", headers=None):
        self._reply = (status, body, headers)
        self.requests = []

    @property
    def url(self):
        return f"{self.origin}/mcp"

    async def respond(self, request):
        self.requests.append(Received(request.method, request.url.path, dict(request.headers), await request.body()))
        return canned(*self._reply)


def canned(status, body, headers=None):
    """A reply whose content type follows from its body, unless the headers name one."""
    if isinstance(body, dict | list):
        return JSONResponse(body, status, headers)
    return Response(body, status, headers, "text/html" if body[:1] in ("<", b"<") else "text/plain")
