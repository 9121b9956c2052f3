"""A real MCP server that records what it ran, so a test can count side effects where they happen."""

import json
from collections import deque
from contextlib import contextmanager

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse

from tests.fakes.gate import Gate
from tests.fakes.server import LoopbackServer


async def get_order(order_id: int) -> str:
    """Look up an order."""
    return f"Order {order_id} totals 640.00"


async def refund_order(order_id: int, amount: float, reason: str = "") -> str:
    """Refund an amount on an order."""
    if amount > 10000:
        raise ToolError("Too much")
    return f"Refunded {amount:.2f} on order {order_id}"


async def echo(text: str) -> str:
    """Repeat the text."""
    return text


async def whoami(context: Context) -> str:
    """Return the Authorization header of this call."""
    return context.request_context.request.headers.get("authorization", "")


# Reading a function's schema takes longer than starting the server, so it is done once.
TOOLS = [
    Tool.from_function(get_order, annotations=ToolAnnotations(read_only_hint=True)),
    *map(Tool.from_function, (refund_order, echo, whoami)),
]


class Ledger(LoopbackServer):
    lifespan = "on"

    def __init__(self, token=None, transport="http"):
        self.token = token
        self.transport = transport
        self.calls = []
        self.listings = 0
        self.headers = {}
        self._refusals = deque()
        self._after_commit = deque()
        self._mcp = _ReportingServer(self._committed)
        self._mcp_app = self._new_app()

    def _new_app(self):
        make = {"http": self._mcp.streamable_http_app, "sse": self._mcp.sse_app}[self.transport]
        return make(host="store.test")  # By default the SDK would refuse a name that a test's proxy gives it.

    def start_again(self):
        self._mcp_app = self._new_app()
        self.__enter__()

    @contextmanager
    def down(self):
        """Nothing listens on its port meanwhile."""
        self.stop()
        try:
            yield
        finally:
            self.start_again()

    @property
    def url(self):
        return f"{self.origin}/sse" if self.transport == "sse" else f"{self.origin}/mcp"

    def count(self, tool):
        return sum(name == tool for name, _ in self.calls)

    def add_tool(self, fn, name=None):
        self._mcp.add_tool(fn, name=name)

    def remove_tool(self, name):
        self._mcp.remove_tool(name)

    def drop_next(self):
        """The next call commits, and then its connection is cut with no answer."""
        # Over SSE the answer would travel on another connection than the request did.
        self._after_commit.append(lambda request: self.cut(None if self.transport == "sse" else request.client))

    def hold_next(self):
        """The next call commits, and its answer waits for the returned gate."""
        gate = Gate()
        self._after_commit.append(lambda request: gate.wait())
        return gate

    def calm(self):
        """Forget the drops and holds that no call has met."""
        self._after_commit.clear()

    def refuse_next(self, status, headers=None):
        """The next call gets this HTTP status and does not run."""
        self._refusals.append((status, headers))

    async def _committed(self, name, arguments, request):
        self.calls.append((name, arguments))
        if self._after_commit:
            await self._after_commit.popleft()(request)

    async def app(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._mcp_app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        unread = [{"type": "http.request", "body": body}]

        async def receive_again():
            return unread.pop() if unread else await receive()

        return await (self._screen(request, body) or self._mcp_app)(scope, receive_again, send)

    def _screen(self, request, body):
        self.headers = dict(request.headers)
        if request.url.path.endswith("/moved"):
            return RedirectResponse(request.url.path.removesuffix("/moved"))
        if self.token and self.headers.get("authorization") != f"Bearer {self.token}":
            return PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": "Bearer"})
        method = json.loads(body).get("method") if body else None
        if method == "tools/list":
            self.listings += 1
        if method == "tools/call" and self._refusals:
            return PlainTextResponse("Refused", *self._refusals.popleft())
        return None


class _ReportingServer(MCPServer):
    def __init__(self, committed):
        # Any other level would reconfigure the logging of the whole test process.
        super().__init__("ledger", log_level=None, tools=[tool.model_copy(deep=True) for tool in TOOLS])
        self._committed = committed

    async def call_tool(self, name, arguments, context=None):
        result = await super().call_tool(name, arguments, context)
        await self._committed(name, arguments, context.request_context.request)
        return result
