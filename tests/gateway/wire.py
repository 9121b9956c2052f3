"""The gateway on a real socket in the test's process, and an agent that writes its own requests."""

import asyncio
import itertools
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import uvicorn

from chatapp.accounts.models import User
from chatapp.accounts.tokens import bearer_of, create_agent
from chatapp.gateway import limits
from chatapp.gateway.endpoint import with_gateway
from chatapp.policy.models import Rule
from tests.fakes.server import _Uvicorn
from tests.people import REFUND, eventually

MODERN = "2026-07-28"
REVISIONS = ["2025-06-18", "2025-11-25", MODERN]
TASKS = "io.modelcontextprotocol/tasks"


class Gateway:
    def __init__(self, team):
        self.team, self.requests = team, 0
        self.threads, self.http = ThreadPoolExecutor(8), httpx.Client(timeout=60, verify=False, trust_env=False)
        self._application = with_gateway(None)

    async def __call__(self, scope, receive, send):
        self.requests += 1
        try:
            await self._application(scope, receive, send)
        finally:
            self.requests -= 1

    def agent(self, username="support", name="Claude Code", **options):
        return Agent(self, create_agent(User.objects.get(username=username), name), **options)

    def use_rules(self, *rules):
        """In place of the team's."""
        Rule.objects.all().delete()
        self.team.declare(rules=list(rules))

    def settle(self):
        """Until every request has been put away, and no job runs."""
        eventually(lambda: not self.requests)
        self.team.settle()


@contextmanager
def serving(team):
    """On the loop of the team's jobs, as on one machine."""
    gateway, listener = Gateway(team), socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    gateway.port = listener.getsockname()[1]
    gateway.origin = f"http://127.0.0.1:{gateway.port}"
    server = _Uvicorn(uvicorn.Config(gateway, interface="asgi3", lifespan="off", ws="none", log_config=None))
    running = asyncio.run_coroutine_threadsafe(server.serve([listener]), team.loop)
    assert server.ready.wait(30)
    limits._requests.clear()  # Tokens' ids recur from test to test.
    try:
        with gateway.http:
            yield gateway
    finally:
        team.loop.call_soon_threadsafe(server.stopping.set)
        running.result(30)
        gateway.threads.shutdown()


class Failed(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


def text_of(result):
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")


def facts(result):
    return result["_meta"]["sayso/call"]


class Agent:
    def __init__(self, gateway, secret, revision=MODERN, path="/mcp", tasks=False):
        self.gateway, self.secret, self.revision, self.path, self.tasks = gateway, secret, revision, path, tasks
        self.ids = itertools.count(1)

    @property
    def token(self):
        return bearer_of(self.secret).api_token

    def message(self, method, params):
        """The headers and the body."""
        headers = {
            "Authorization": f"Bearer {self.secret}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": self.revision,
        }
        if self.revision == MODERN:
            name = params.get("name") or params.get("taskId")
            headers |= {"Mcp-Method": method, **({"Mcp-Name": name} if name else {})}
            envelope = {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": {"extensions": {TASKS: {}}} if self.tasks else {},
            }
            params = {**params, "_meta": envelope | params.get("_meta", {})}
        self.last_id = next(self.ids)
        numbered = {} if method.startswith("notifications/") else {"id": self.last_id}
        return headers, json.dumps({"jsonrpc": "2.0", **numbered, "method": method, "params": params})

    def post(self, headers, body):
        return self.gateway.http.post(self.gateway.origin + self.path, headers=headers, content=body)

    def result_of(self, reply):
        if reply.headers["content-type"].startswith("text/event-stream"):
            *_, last = (json.loads(line[5:]) for line in reply.text.split("\n") if line.startswith("data:"))
        else:
            last = reply.json()
        if "error" in last:
            raise Failed(last["error"])
        return last["result"]

    def ask(self, method, **params):
        return self.result_of(self.post(*self.message(method, params)))

    def tools(self):
        return [tool["name"] for tool in self.ask("tools/list")["tools"]]

    def call(self, name, arguments=None, **meta):
        return self.ask("tools/call", name=name, arguments=arguments or {}, _meta=meta)

    def refund(self, key=None, **changes):
        return self.call("store__refund_order", REFUND | changes, **({"sayso/key": key} if key else {}))

    def wait(self, result, seconds=20):
        return self.call("sayso_wait", {"call": facts(result)["id"], "seconds": seconds})

    def begin(self, ask, *arguments, **named):
        """A future of what one of the methods above returns."""
        return self.gateway.threads.submit(ask, *arguments, **named)

    @contextmanager
    def unread(self, name, arguments, **meta):
        """A call whose connection is closed at the end of the block."""
        headers, body = self.message("tools/call", {"name": name, "arguments": arguments, "_meta": meta})
        headers |= {"Host": f"127.0.0.1:{self.gateway.port}", "Content-Length": len(body)}
        lines = [f"POST {self.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", body]
        with socket.create_connection(("127.0.0.1", self.gateway.port)) as connection:
            connection.sendall("\r\n".join(lines).encode())
            yield connection
