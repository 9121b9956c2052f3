"""A worker of the several-machines deployment: it takes any turn, call or notice."""

import asyncio
import signal
from collections.abc import Callable

from chatapp import jobs
from chatapp.engine.response import relay
from chatapp.jobs import registry, shared
from chatapp.live.bridge import Bridge
from chatapp.operations.server import tuning


async def work(announce: Callable[[], None]) -> None:
    """Until SIGINT or SIGTERM, which let the jobs under way finish first."""
    jobs.start()
    tuning.settle_in()
    bridge = asyncio.create_task(Bridge().run())
    worker = asyncio.create_task(shared.work())

    def stop() -> None:
        worker.cancel()
        registry.cancel_paused()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    announce()
    await asyncio.wait([worker])
    await jobs.stop()
    await relay.checkpoint(after=0.1)  # time for the last events to go out
    bridge.cancel()
