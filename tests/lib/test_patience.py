import asyncio
import time

import pytest

from chatapp.lib.patience import Delays, Patience
from chatapp.lib.threads import in_thread


def wait_for(work, seconds):
    async def run():
        delays = Delays()
        task = delays.start(work())
        async with Patience(seconds, delays):
            return await task

    return asyncio.run(run())


def test_it_runs_out():
    with pytest.raises(TimeoutError):
        wait_for(asyncio.Event().wait, 0.05)


def test_a_loop_that_is_held_up_costs_no_patience():
    async def work():
        time.sleep(0.3)  # noqa: ASYNC251
        await asyncio.sleep(0.01)
        return "done"

    assert wait_for(work, 0.2) == "done"


def test_work_in_our_own_threads_costs_no_patience():
    assert wait_for(lambda: in_thread(lambda: time.sleep(0.3) or "done"), 0.1) == "done"
