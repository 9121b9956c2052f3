"""The websocket on which Slack sends clicks and commands. Each serving process has one, and a payload goes to any."""

import asyncio
import logging
from contextlib import suppress

from django.conf import settings
from django.utils.translation import gettext as _
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from chatapp.hold.models import Hold
from chatapp.lib.threads import in_thread
from chatapp.notifications.ways import TIMEOUT, Undelivered
from chatapp.slack import blocks, client, handlers, troubles
from chatapp.slack.models import Trouble

PAUSES: tuple[float, ...] = (1, 5, 15, 60)  # seconds before the next socket, by the failures in a row; the last repeats
PING_SECONDS = 10
LOOK_SECONDS: float = 5  # between two looks for a hold, or for a connection that was cut

logger = logging.getLogger(__name__)


class _Socket(SocketModeClient):
    """One connection. The SDK would reconnect by itself, but keeps trying a spent address, and tells nobody."""

    def __init__(self, url: str, team_id: str) -> None:
        assert settings.SLACK
        proxy = client.proxy_url(url)
        super().__init__(settings.SLACK.app_token, web_client=client.web(), ping_interval=PING_SECONDS)
        self.wss_uri, self.proxy, self.team_id = url, proxy, team_id
        self.has_ended = asyncio.Event()
        self.socket_mode_request_listeners.append(self._receive)

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        """The SDK calls this when Slack asks for a new socket, and when this one is closed or silent."""
        self.has_ended.set()

    async def _receive(self, _socket: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        # Slack waits for three seconds, and a vote may wait longer for its lock.
        await self.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        try:
            words = await in_thread(handlers.handle, request.type, request.payload, self.team_id)
        except Exception:
            logger.exception("A click or a command from Slack failed")
            words = _("Sayso ran into a fault. Open it to see where things stand.")
        if words and (url := request.payload.get("response_url")):
            try:
                await client.reply(url, blocks.reply(words))
            except Undelivered as problem:
                logger.warning("No reply was sent in Slack: %a", str(problem))


async def run() -> None:
    """Keep a socket open until this is cancelled. No failure ends it."""
    failures = 0
    while True:
        pause = PAUSES[min(failures, len(PAUSES) - 1)]
        try:
            await _listen()
        except Undelivered as problem:
            logger.warning("No socket to Slack: %a", str(problem))
            failures, pause = failures + 1, problem.retry_after or pause
            await _report(problem)
        except Exception:
            logger.exception("No socket to Slack")
            failures += 1
            await _report(Undelivered("The socket to Slack failed. Sayso's log says why."))
        else:
            failures, pause = 0, PAUSES[0]
        await asyncio.sleep(pause)


async def _listen() -> None:
    """Not during a hold: a copy that was restored as a rehearsal would take the real Sayso's clicks."""
    while await in_thread(Hold.current):  # noqa: ASYNC110 (another process may end it)
        await asyncio.sleep(LOOK_SECONDS)
    workspace = await client.workspace()
    socket = _Socket(await client.socket_url(), workspace.team_id)
    try:
        try:
            await asyncio.wait_for(socket.connect(), TIMEOUT)  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise Undelivered("Slack's API answers, but its websocket could not be opened.") from None
        await in_thread(troubles.clear, Trouble.Part.SOCKET)
        while not socket.has_ended.is_set() and await socket.is_connected() and not await in_thread(Hold.current):
            with suppress(TimeoutError):
                await asyncio.wait_for(socket.has_ended.wait(), LOOK_SECONDS)
    finally:
        await socket.close()  # type: ignore[no-untyped-call]


async def _report(problem: Undelivered) -> None:
    try:
        await in_thread(troubles.note, Trouble.Part.SOCKET, problem)
    except Exception as error:
        logger.warning("The failure of the socket to Slack could not be stored: %s", type(error).__name__)
