"""A stand-in for Slack: the Web API methods that Sayso uses, response URLs, and the websocket of Socket Mode.

It follows Slack's documentation and was never compared with Slack. Blocks are checked by slack-sdk's own models.
"""

import asyncio
import html
import itertools
import json
import threading
from collections import defaultdict, deque
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass

from aiohttp import web
from slack_sdk.models.blocks import Block

from tests.people import eventually
from tests.ports import free_port

BOT_TOKEN, APP_TOKEN, TEAM = "xoxb-stand-in-7d41c9", "xapp-1-stand-in-90be52", "T0STORE"


@dataclass
class Message:
    member: str
    channel: str
    ts: str
    body: dict

    @property
    def words(self):
        """What its reader sees, apart from the buttons."""
        return words_of(self.body)

    @property
    def buttons(self):
        rows = [block["elements"] for block in self.body["blocks"] if block["type"] == "actions"]
        return {button["text"]["text"]: button for row in rows for button in row}


def words_of(body):
    texts = [block["text"] for block in body["blocks"] if "text" in block]
    texts += [each for block in body["blocks"] if block["type"] == "context" for each in block["elements"]]
    return html.unescape("\n".join(text["text"] for text in texts))


class FakeSlack:
    def __init__(self):
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.env = {
            "SAYSO_SLACK_BOT_TOKEN": BOT_TOKEN,
            "SAYSO_SLACK_APP_TOKEN": APP_TOKEN,
            "SAYSO_SLACK_API_URL": f"{self.origin}/api/",
        }
        self.messages, self.requests, self.sockets, self.faults = [], [], [], []
        self.app_token = APP_TOKEN
        self._numbers, self._tickets = itertools.count(1), set()
        self._acks, self._replies = {}, {}
        self._refusals, self._meanwhile = defaultdict(deque), defaultdict(deque)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *exc_info):
        self.cut()
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def to(self, member):
        """Copies, so that a test can click a button that an update has since removed."""
        return deepcopy([message for message in self.messages if message.member == member])

    def refuse_next(self, method, error, status=200, headers=None):
        self._refusals[method].append(web.json_response({"ok": False, "error": error}, status=status, headers=headers))

    def during_next(self, method, work):
        """`work` runs after the request has arrived, and before it takes effect."""
        self._meanwhile[method].append(work)

    def click(self, message, label, *, member=None, team=TEAM, **options):
        payload = {
            "type": "block_actions",
            "team": {"id": team},
            "user": {"id": member or message.member, "username": "someone", "team_id": team},
            "container": {"type": "message", "channel_id": message.channel, "message_ts": message.ts},
            "actions": [message.buttons[label]],
        }
        return self.send("interactive", payload, **options)

    def command(self, member, text, *, team=TEAM, name=None):
        payload = {"command": "/sayso", "text": text, "team_id": team, "user_id": member}
        return self.send("slash_commands", {**payload, "user_name": name or member.lower()}).result(30)

    def send(self, kind, payload, socket=-1):
        """Returns once the envelope is acknowledged. The future gives the words of the reply, if one comes."""
        number = str(next(self._numbers))
        self._acks[number], self._replies[number] = Future(), Future()
        payload = {**payload, "response_url": f"{self.origin}/respond/{number}"}
        envelope = {"type": kind, "envelope_id": number, "payload": payload}
        self._run(eventually(lambda: self.sockets)[socket].send_json(envelope))
        self._acks[number].result(30)
        return self._replies[number]

    def recycle(self):
        """As Slack does every few hours."""
        self._run(self.sockets[-1].send_json({"type": "disconnect", "reason": "refresh_requested"}))

    def cut(self):
        for socket in list(self.sockets):
            self._loop.call_soon_threadsafe(socket.cut)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _start(self):
        app = web.Application()
        app.router.add_post("/api/{method}", self._api)
        app.router.add_post("/respond/{number}", self._respond)
        app.router.add_get("/link/", self._socket)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()

    async def _api(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" and request.can_read_body else {}
        self.requests.append(method)
        if self._meanwhile[method]:
            await asyncio.to_thread(self._meanwhile[method].popleft())
        if self._refusals[method]:
            return self._refusals[method].popleft()
        token = self.app_token if method == "apps.connections.open" else BOT_TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            return web.json_response({"ok": False, "error": "invalid_auth"})
        answer = self._answer(method, body)
        return web.json_response({"ok": "error" not in answer, **answer})

    def _answer(self, method, body):
        if method == "auth.test":
            return {"team_id": TEAM, "team": "Store"}
        if method == "apps.connections.open":
            self._tickets.add(ticket := f"ticket-{next(self._numbers)}")
            return {"url": f"ws://127.0.0.1:{self.port}/link/?ticket={ticket}"}
        self._check(body)
        if method == "chat.postMessage":
            message = Message(body["channel"], f"D{body['channel']}", f"1700000000.{next(self._numbers):06}", body)
            self.messages.append(message)
            return {"channel": message.channel, "ts": message.ts}
        for message in self.messages:
            if method == "chat.update" and (message.channel, message.ts) == (body["channel"], body["ts"]):
                message.body = body
                return {}
        return {"error": "message_not_found"}

    def _check(self, body):
        """Also refuses what Slack would take, but read as a mention, a link or an emoji."""
        sent = json.dumps([body["text"], body["blocks"]])
        try:
            assert 0 < len(body["blocks"]) <= 50
            assert not {"<", ">"} & set(sent) and "mrkdwn" not in sent
            assert sent.count('"plain_text"') == sent.count('"emoji": false')
            for block in Block.parse_all(body["blocks"]):
                block.to_dict()
        except Exception as error:
            self.faults.append((error, body))

    async def _respond(self, request):
        body = await request.json()
        self._check(body)
        if (body["response_type"], body["replace_original"]) != ("ephemeral", False):
            self.faults.append(("The reply is not for one person alone", body))
        self._replies[request.match_info["number"]].set_result(words_of(body))
        return web.Response(text="ok")

    async def _socket(self, request):
        if request.query["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        socket.cut = request.transport.abort
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                if frame.type == web.WSMsgType.TEXT:
                    self._acks[frame.json()["envelope_id"]].set_result(None)
        finally:
            self.sockets.remove(socket)
        return socket
