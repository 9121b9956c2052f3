"""What a browser sends to Sayso: forms with the session cookie and the CSRF token, and the page's websocket."""

import asyncio
import json
import re
import time
import uuid
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

import h11

from bench.speed.page import Page
from tests.people import PASSWORD

FORM = "application/x-www-form-urlencoded"
KEEP_SECONDS = 30  # well within the time after which the server closes an idle connection
UNSEEN = re.compile(rb'data-seen="([^"]+)"')
REGENERATE = re.compile(rb"/turns/[^/]+/regenerate/")
WAITING = re.compile(rb'data-state="pending" data-call="([^"]+)" data-revision="(\d+)"')


class Refused(Exception):
    pass


@dataclass
class Reply:
    headers: dict[bytes, bytes]
    body: bytes


class Browser:
    """One person's cookies and one kept-alive connection. httpx would take several times the CPU."""

    def __init__(self, port: int, api_token: str = "") -> None:
        self.port, self._api_token = port, api_token
        self._cookies: dict[str, str] = {}
        self._turn = asyncio.Lock()
        self._reader: asyncio.StreamReader | None = None
        self._used_at = 0.0

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def cookie(self) -> str:
        return "; ".join(map("=".join, self._cookies.items()))

    async def sign_in(self, username: str) -> Self:
        await self.get("/accounts/login/")
        form = urlencode({"username": username, "password": PASSWORD})
        await self.request("POST", "/accounts/login/", form, {"Content-Type": FORM})
        if "sayso_session" not in self._cookies:
            raise RuntimeError(f"{username} could not sign in")
        return self

    async def get(self, path: str) -> Reply:
        return await self.request("GET", path, "", {})

    async def post(self, path: str, **form: Any) -> Reply:
        return await self.request("POST", path, urlencode(form), {"Content-Type": FORM, "HX-Request": "true"})

    async def new_chat(self) -> str:
        """An empty one with the store's tools, which only the API can make."""
        body = json.dumps({"servers": ["store"]})
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._api_token}"}
        return json.loads((await self.request("POST", "/api/v1/conversations", body, headers)).body)["id"]

    async def watch(self, query: str) -> "SaysoPage":
        url, cookie = f"ws://127.0.0.1:{self.port}/live/?{query}", {"Cookie": self.cookie}
        return await SaysoPage(self, query.removeprefix("chat=")).connect(
            url, origin=self.origin, additional_headers=cookie
        )

    async def open(self, chat: str) -> "SaysoPage":
        await self.get(f"/chats/{chat}/")
        return await self.watch(f"chat={chat}")

    async def request(self, method: str, path: str, body: str, headers: dict[str, str]) -> Reply:
        headers = {"Host": f"127.0.0.1:{self.port}", "Cookie": self.cookie, **headers}
        if method == "POST":
            headers["Content-Length"] = str(len(body))
        if method == "POST" and self._cookies:  # an agent has none
            headers |= {"Origin": self.origin, "X-CSRFToken": self._cookies["sayso_csrf"]}
        request = h11.Request(method=method, target=path, headers=list(headers.items()))
        async with self._turn:
            try:
                head, content = await self._exchange(request, body.encode())
            except BaseException:
                self.hang_up()
                raise
        if head.status_code >= 400:
            raise Refused(f"{method} {path} got {head.status_code}: {content[:300]!r}")
        cookies = (value.decode().partition(";")[0] for name, value in head.headers if name == b"set-cookie")
        self._cookies.update(cookie.split("=", 1) for cookie in cookies)
        return Reply(dict(head.headers), content)

    def hang_up(self) -> None:
        if self._reader:
            self._writer.close()
            self._reader = None

    async def _exchange(self, request: h11.Request, body: bytes) -> tuple[h11.Response, bytes]:
        if not self._reader or self._reader.at_eof() or time.monotonic() > self._used_at + KEEP_SECONDS:
            self.hang_up()
            self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self.port)
        http, events = h11.Connection(h11.CLIENT), []
        self._writer.write(http.send(request) + http.send(h11.Data(body)) + http.send(h11.EndOfMessage()))
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await self._reader.read(2**16))
            else:
                events.append(event)
        self._used_at = time.monotonic()
        return events[0], b"".join(event.data for event in events[1:])


class SaysoPage(Page):
    def __init__(self, browser: Browser, chat: str) -> None:
        super().__init__()
        self.browser, self.chat = browser, chat
        self.waiting: asyncio.Queue[tuple[str, int]] = asyncio.Queue()  # each call and its revision, as its card shows
        self._reports: list[asyncio.Task[Reply]] = []

    async def send(self, prompt: str) -> None:
        await self.browser.post(f"/chats/{self.chat}/messages/", text=prompt, key=uuid.uuid4())

    async def regenerate(self) -> None:
        self.finished.clear()
        await self.browser.post(self._regenerate)
        await self.finished.wait()

    async def hear(self, message: bytes) -> None:
        self.note(message, is_stream=message.startswith(b"{"))
        if message.startswith(b"{"):
            return
        self.ready.set()
        if unseen := UNSEEN.search(message):  # as static/js/history.js does
            self._reports.append(asyncio.create_task(self.browser.post(unseen[1].decode())))
        if card := WAITING.search(message):
            self.waiting.put_nowait((card[1].decode(), int(card[2])))
        elif button := REGENERATE.search(message):
            self._regenerate = button[0].decode()
            self.finished.set()

    async def close(self) -> None:
        await super().close()
        await asyncio.gather(*self._reports)
