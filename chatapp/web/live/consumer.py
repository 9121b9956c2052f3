"""The websocket. It only pushes: browsers write by HTTP POST."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http import QueryDict, parse_cookie

from chatapp import live
from chatapp.lib import markdown
from chatapp.lib.markdown.stream import Frame
from chatapp.lib.origin import is_own_origin
from chatapp.lib.threads import in_page_thread, in_thread
from chatapp.lib.urgency import give_way
from chatapp.live import places, topics
from chatapp.web.live.page import EVERYTHING, LivePage, NotAllowed
from chatapp.web.middleware import zone_in

PATH = "/live/"
NOT_ALLOWED = 4403
GATHER_SECONDS = 0.008  # From another process the events of one change come one by one, and are drawn together.
MOST_WAITING = 200_000  # characters

logger = logging.getLogger(__name__)
open_sockets: set["LiveConsumer"] = set()


class Outbox:
    """What a page has yet to be sent. A browser that stops reading holds its page up, and takes no more memory."""

    def __init__(self) -> None:
        self._waiting: asyncio.Queue[str] = asyncio.Queue()
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size > MOST_WAITING

    def put(self, message: str) -> None:
        self._size += len(message)
        self._waiting.put_nowait(message)

    async def emptied(self) -> None:
        await self._waiting.join()

    async def deliver(self, send: Callable[[str], Awaitable[None]]) -> None:
        while True:
            message = await self._waiting.get()
            self._size -= len(message)  # or one large frame on its way would have all that follow it dropped
            await send(message)
            self._waiting.task_done()


class LiveConsumer(AsyncWebsocketConsumer):
    """Events mark what is stale, and one task renders it. Frames of text go out beside that task, never behind it."""

    def __init__(self) -> None:
        super().__init__()
        self._subscription = live.Subscription(self._hear)
        self._outbox = Outbox()
        self._stale = asyncio.Event()
        self._kinds: set[str] = {*EVERYTHING, "notices"}  # on each connect the page catches up in full
        self._turns: set[str] = set()
        self._stream: tuple[UUID, str] | None = None
        self._in_step = False
        self._chat = ""
        self._place = ExitStack()
        self._tasks: list[asyncio.Task[None]] = []

    async def __call__(self, *args: Any) -> None:
        try:
            await super().__call__(*args)
        finally:
            open_sockets.discard(self)
            self._subscription.close()
            self._place.close()
            while self._tasks:  # A cancelled task's traceback holds this consumer.
                self._tasks.pop().cancel()

    async def connect(self) -> None:
        headers = {name.decode("latin1"): value.decode("latin1") for name, value in self.scope["headers"]}
        cookies = parse_cookie(headers.get("cookie", ""))
        session_key = cookies.get(settings.SESSION_COOKIE_NAME, "")
        page = LivePage(session_key, QueryDict(self.scope["query_string"]), zone_in(cookies))
        self._chat = page.query.get("chat", "")
        try:
            if self.scope["path"] != PATH or not is_own_origin(headers.get("origin", ""), headers.get("host", "")):
                raise NotAllowed
            self._subscription.follow(await in_thread(page.admit))
            queue = self._place.enter_context(places.SOCKETS.take(page.user_id))
        except (NotAllowed, places.Full):
            await self.close()
            return
        open_sockets.add(self)
        await self.accept()
        self._stale.set()
        self._tasks = [
            asyncio.create_task(self._or_close(self._render(page, queue))),
            asyncio.create_task(self._or_close(self._outbox.deliver(self.send))),
        ]

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "frame":
            self._pass_on(event)
            return
        if event.get("seen") == self._chat:
            return  # a page puts no mark on its own chat
        if event["kind"] == "missed":
            self._kinds |= {*EVERYTHING, "notices", "missed"}
        elif event["kind"] == "sidebar" and event.get("chat") == self._chat:
            self._kinds.add("own_link")
        elif event["kind"] == "turn":
            self._turns.add(event["turn"])
        else:
            self._kinds |= EVERYTHING if event["kind"] == "account" else {event["kind"]}
        self._stale.set()

    def _pass_on(self, frame: live.Event) -> None:
        """Frames are changes, so they count only from a whole one on."""
        if not self._stream or self._stream[1] != frame["response"] or not (self._in_step or frame["whole"]):
            return
        if self._outbox.is_full:
            self._stream = None  # so it asks for the whole text, when the browser has caught up
            self._stale.set()
        else:
            self._in_step = True
            self._outbox.put(json.dumps(frame))

    async def _render(self, page: LivePage, queue: asyncio.Lock) -> None:
        while await self._stale.wait():
            await asyncio.sleep(GATHER_SECONDS if settings.SEVERAL_MACHINES else 0)
            await give_way()
            await self._outbox.emptied()
            async with queue:
                await self._catch_up(page)
            if page.rest:
                await asyncio.sleep(page.rest)

    async def _catch_up(self, page: LivePage) -> None:
        self._stale.clear()
        kinds, turns, self._kinds, self._turns = self._kinds, self._turns, set(), set()
        update = await in_page_thread(page.update, kinds, turns)
        self._subscription.follow(update.topics)
        if update.html:
            self._outbox.put(update.html)
        if "missed" in kinds and update.stream:
            frame = Frame(open=await in_thread(markdown.render, update.checkpoint), whole=True)
            self._outbox.put(json.dumps(frame.event(update.stream[1])))
        if "missed" in kinds or update.stream != self._stream:
            self._stream, self._in_step = update.stream, False
            if update.stream:
                live.send(topics.turn(update.stream[0]), {"kind": "resend"})
        if "notices" in kinds:
            for notice in await in_thread(page.new_notices):
                self._outbox.put(json.dumps(notice))

    async def _or_close(self, work: Awaitable[None]) -> None:
        try:
            await work
        except NotAllowed:
            self._subscription.close()
            await self.close(NOT_ALLOWED)
        except Exception:
            logger.exception("Could not update a page")
            await self.close(4500)  # the page connects again, and so catches up
