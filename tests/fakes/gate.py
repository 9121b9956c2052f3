import asyncio
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress


class Gate:
    """Pauses a fake until the test lets it go. `after` is how many chunks of text get through first."""

    def __init__(self, after=0):
        self.after = after
        self.reached = threading.Event()
        self._released = Future()
        # A running future cannot be cancelled, so a waiter that gives up leaves the gate usable.
        self._released.set_running_or_notify_cancel()

    def release(self):
        with suppress(InvalidStateError):
            self._released.set_result(None)

    async def wait(self):
        self.reached.set()
        await asyncio.wrap_future(self._released)
