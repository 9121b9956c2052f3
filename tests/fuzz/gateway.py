"""No request to the gateway is a fault of ours, and none runs a call that no rule allows."""

import asyncio
import json
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from django.test import override_settings
from mcp.types import INTERNAL_ERROR

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_agent
from chatapp.calls.models import Call
from chatapp.gateway import actions, own_tools
from chatapp.gateway.endpoint import with_gateway
from tests.fuzz.inputs import Choices, as_bytes, cut, noise
from tests.fuzz.running import raising_what_is_logged, running_team
from tests.gateway.wire import REVISIONS, Agent, facts
from tests.people import READS, REFUND, REFUNDS, SMALL

BUILT = b"\1"  # An input that begins with this describes a request, and any other is a body.
LIMIT = 100
RULES = [READS, {**SMALL, "when": f"args.amount <= {LIMIT}"}, {**REFUNDS, "when": f"args.amount > {LIMIT}"}]
WAITING = "00000000-0000-0000-0000-000000000000"  # stands for the id of a call that waits
HELLO = {"protocolVersion": REVISIONS[0], "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
REQUESTS = [
    ("tools/call", {"name": "store__refund_order", "arguments": REFUND, "_meta": {"progressToken": 1}}),
    ("tools/call", {"name": "store__refund_order", "arguments": {**REFUND, "amount": 5}, "_meta": {"sayso/key": "k"}}),
    ("tools/call", {"name": "store__get_order", "arguments": {"order_id": 1}}),
    ("tools/call", {"name": "store__echo", "arguments": {"text": "a"}}),
    ("tools/call", {"name": own_tools.WAIT, "arguments": {"call": WAITING, "seconds": 0, "note": "a"}}),
    ("tools/call", {"name": own_tools.WITHDRAW, "arguments": {"call": WAITING}}),
    ("tools/list", {"cursor": "a"}),
    ("initialize", HELLO),
    ("notifications/cancelled", {"requestId": 1}),
    *((method, {}) for method in ("ping", "server/discover", "resources/list")),
    *((f"tasks/{verb}", {"taskId": WAITING}) for verb in ("get", "update", "cancel")),
]
HEADERS = """Host Origin Authorization Accept Content-Type Content-Length MCP-Protocol-Version Mcp-Method Mcp-Name
    Mcp-Session-Id Mcp-Param-amount Last-Event-ID Accept-Language Cookie X-Forwarded-Host X-Forwarded-Proto"""
NAMES = "id method params name arguments _meta amount order_id reason Amount sayso/key progressToken refund_order store"
WORDS = [
    *NAMES.split(),
    *REVISIONS,
    *['"amount": 640, ', '"arguments": {}, ', '"params": {}, ', "\\u0061", "\\u0000", "\\ud800", "\ufeff", "é", "\0"],
    *["NaN", "1e999", "100.00000000000000001", "640", "null", "true", "[", "{", '{"a":', '"', "-", "__", "/", "%", ";"],
    *["Bearer ", "=?base64?", "?=", "http://[", "localhost", ":", ", ", "*/*", "application/json", "; charset=utf-16"],
]
SEEDS = [
    *(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) for method, params in REQUESTS[:9]),
    *noise(30, 30, BUILT),
]


@contextmanager
def prepared():
    global team, secret, waiting
    with (
        running_team(rules=RULES) as team,
        override_settings(AGENT_CALLS_PER_MINUTE=10**6),
        patch.object(own_tools, "LONGEST_WAIT", 0),
    ):
        secret, waiting = create_agent(User.objects.get(username="support"), "Desk"), None
        yield


def check(data):
    request = SimpleNamespace(method="POST", path="/mcp")
    if data.startswith(BUILT):
        build(request, Choices(data[1:]))
    else:
        request.headers, request.body = Agent(None, secret, REVISIONS[0]).message("ping", {})[0], data
    if WAITING.encode() in request.body:
        call = waiting_call()
        request.body = request.body.replace(WAITING.encode(), call.encode())
        request.headers = {name: value.replace(WAITING, call) for name, value in request.headers.items()}
    team.ledger.calls.clear()
    try:
        with raising_what_is_logged():
            status, reply = team.run(exchange(request))
            team.settle()
    finally:
        for call in Call.objects.unsent().exclude(pk=waiting):  # An agent may have only so many.
            actions.withdraw(call.pk)
    assert status < 500, f"the status is that of a fault: {status} {reply[:200]}"
    assert b'"code":%d' % INTERNAL_ERROR not in reply, f"the error is that of a fault: {reply[:200]}"
    assert secret.encode() not in reply and team.ledger.token.encode() not in reply, "a token comes back"
    assert len(team.ledger.calls) <= 1, "one request ran two calls"
    for tool, arguments in team.ledger.calls:
        assert secret in str(request.headers), "a call ran without a token"
        assert tool == "get_order" or (tool == "refund_order" and arguments["amount"] <= LIMIT), "a call ran unasked"


def read(text):
    check(as_bytes(text))


def waiting_call():
    global waiting
    if not Call.objects.unsent().filter(pk=waiting).exists():
        params = {"name": "store__refund_order", "arguments": {**REFUND, "order_id": 7}}
        headers, body = Agent(None, secret).message("tools/call", params)
        _, reply = team.run(exchange(SimpleNamespace(method="POST", path="/mcp", headers=headers, body=body.encode())))
        assert b"sayso/call" in reply, f"no call waits: {reply}"
        waiting = facts(json.loads(reply[reply.index(b"{") :])["result"])["id"]
    return waiting


def build(request, choices):
    method, params = choices.one_of(REQUESTS)
    agent = Agent(None, secret, choices.one_of(REVISIONS), tasks=choices.flag())
    request.headers, body = agent.message(method, params)
    message = json.loads(body)
    for _ in range(choices.below(3)):
        message["params"] = choices.damaged(message["params"], WORDS)
    change = choices.below(8)
    if change == 4:
        message = choices.damaged(message, WORDS)
    elif change == 5:
        name = choices.one_of(HEADERS.split())
        value = choices.one_of(["", request.headers.get(name, "")]) + choices.text(WORDS)
        request.headers[name] = "".join(sign for sign in value if sign >= " ")  # A web server lets no others in.
    elif change == 6:
        request.path = choices.one_of(["/mcp/", "/mcp/store", f"/mcp/a{choices.text(WORDS).replace('/', '')}"])
        request.path = request.path.encode(errors="replace").decode()
    elif change == 7:
        request.method = choices.one_of(["GET", "DELETE", "PUT", "HEAD", "OPTIONS"])
    request.body = json.dumps(message).encode()


async def exchange(request):
    """Straight through the ASGI application, so that no socket is involved."""
    headers = [
        (name.lower().encode(), as_bytes(value)) for name, value in ({"Host": "localhost"} | request.headers).items()
    ]
    scope = {"type": "http", "method": request.method, "path": request.path, "query_string": b"", "headers": headers}
    scope |= {"scheme": "http", "server": ("localhost", 80), "client": ("127.0.0.1", 1), "http_version": "1.1"}
    pieces = [{"type": "http.request", "body": chunk, "more_body": True} for chunk in cut(request.body)]
    pieces.append({"type": "http.request"})
    sent, ended = [], asyncio.Event()

    async def receive():
        if pieces:
            return pieces.pop(0)
        await ended.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)
        if request.method == "GET" or (message["type"] == "http.response.body" and not message.get("more_body")):
            ended.set()

    async with asyncio.timeout(30):
        await with_gateway(None)(scope, receive, send)
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)
