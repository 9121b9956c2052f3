"""Reading one response while open pages watch. Text never waits for the database."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from chatapp import live
from chatapp.chats.models import Response, Turn
from chatapp.engine.request.build import LONGEST_RESPONSE, Request
from chatapp.engine.response import hosted
from chatapp.engine.response.relay import Progress, Relay
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.providers import chaining, client, windows
from chatapp.providers.errors import ModelError
from chatapp.providers.reading import Reading

LONGEST_ANSWER = 1_000_000
USUAL_WAIT = 1  # seconds, after a rate limit that names none


class Stream(live.Subscription):
    """It listens for Stop from before the response is claimed, so that none is missed."""

    def __init__(self, turn_id: str) -> None:
        super().__init__(self._hear)
        self._turn_id = turn_id
        self._relay: Relay | None = None
        self._timeout: asyncio.Timeout | None = None
        self._stopped = False
        self._unreported = 0
        self.follow({topics.turn(turn_id)})

    @property
    def text(self) -> str:
        return self._relay.text if self._relay else ""

    def note_stored(self) -> None:
        if self._relay:
            self._relay.is_stored = True

    async def read(self, request: Request) -> Reading:
        model = request.toolset.model
        self._unreported = len(request.sending)
        self._relay = relay = Relay(request.response, request.number, request.toolset.scrubber)
        reading = await self._read_once(request, relay, Reading(model.provider.title))
        for _ in range(client.RETRIES):
            if not await self._wait_out_rate_limit(request, reading):
                break
            again = Reading(model.provider.title, abandoned=[*reading.abandoned, reading.id])
            reading = await self._read_once(request, relay, again)
        if self._unreported:
            await hosted.ask_what_happened(model.provider, reading)
            items = request.toolset.scrubber.data(reading.items)
            await when_there_is_room(hosted.note_outcomes, request.sending, items)
        limits = [request.body.get("max_output_tokens"), model.provider.defaults.longest_reply]
        reading.check_length(min(filter(None, limits), default=None), model.provider.recall(windows.WINDOW, model.name))
        return reading

    async def _wait_out_rate_limit(self, request: Request, reading: Reading) -> bool:
        """Azure reports one inside a stream whose status is 200. True if the request is to be sent again."""
        error = reading.error
        if not error or not error.is_rate_limit or error.refused or reading.has_output or request.sending:
            return False
        wait = USUAL_WAIT if error.wait is None else error.wait
        if wait > client.LONGEST_WAIT:
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as self._timeout:
                self._hang_up_if_stopped()
                await asyncio.sleep(wait)
        self._timeout = None
        return not self._stopped

    async def _read_once(self, request: Request, relay: Relay, reading: Reading) -> Reading:
        provider = request.toolset.model.provider
        note_wait = partial(setattr, reading, "wait")
        # With an approval in it, the request is read to its end, whatever the provider makes of the rest.
        must_chain = chaining.PARAMETER in request.body and not request.sending
        progress = Progress(relay)
        try:
            async with (
                asyncio.timeout(LONGEST_RESPONSE.total_seconds()) as self._timeout,
                aclosing(client.stream(provider, request.body, request.send_by, note_wait, relay.rest)) as events,
            ):
                self._hang_up_if_stopped()
                async for event in events:
                    text = reading.take(event)
                    if must_chain and reading.says_unchained and not reading.has_output:
                        raise chaining.ignored(provider)
                    if not text:
                        progress.take(event)
                    if text and not self._stopped:
                        relay.add(text)
                        if relay.length > LONGEST_ANSWER:
                            raise ModelError(f"The answer passed the limit of {LONGEST_ANSWER:,} characters.")
                    elif self._unreported:
                        await self._follow_calls(request, reading, event)
                    if reading.finished:
                        self._hang_up(after=1)  # a stream that ends by itself leaves a connection to reuse
        except ModelError as error:
            if not reading.finished:
                reading.error = reading.error or error
        except TimeoutError:
            if not reading.finished:
                reading.error = ModelError(f"{provider.title} took too long to answer. Try again.")
        finally:
            self._timeout = None
            relay.end_text()
        await progress.close()
        reading.end(has_approvals=bool(request.sending))
        return reading

    async def _follow_calls(self, request: Request, reading: Reading, event: dict[str, Any]) -> None:
        """Store at once what a crash would need: the response's id, and each outcome."""
        response = request.response
        if event.get("type") == "response.created":
            await when_there_is_room(Response.objects.filter(pk=response.pk).update, remote_id=reading.id)
        elif event.get("type") == "response.output_item.done" and any(map(hosted.is_report, reading.items[-1:])):
            items = request.toolset.scrubber.data(reading.items)
            self._unreported = await when_there_is_room(hosted.note_outcomes, request.sending, items)
            self._hang_up_if_stopped()

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "stop":
            self._stopped = True
            self._hang_up_if_stopped()
        elif event["kind"] == "resend" and self._relay:
            self._relay.resend()
        elif event["kind"] == "missed":
            self._check = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        if not await in_thread(Turn.objects.filter(pk=self._turn_id, state__in=Turn.OPEN).exists):
            self._hear({"kind": "stop"})

    def _hang_up_if_stopped(self) -> None:
        # Hanging up on a call that runs would make its outcome unknown.
        if self._stopped and not self._unreported:
            self._hang_up(after=0)

    def _hang_up(self, after: float) -> None:
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(asyncio.get_running_loop().time() + after)
