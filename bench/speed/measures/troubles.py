"""What a stream suffers from another person's heavy work, and from a kill."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from statistics import median
from typing import Any

from bench.speed import load, tokens
from bench.speed.load import Figures
from bench.speed.page import PATIENCE
from bench.speed.run import Run
from bench.speed.sayso import Sayso

STREAMS = 2


async def neighbours(run: Run) -> Figures:
    """The lag of two streams beside another person's heavy work, on the Sayso with 10,000 waiting calls.

    That person waits for a slow tool, or keeps exporting the activity, searching it, or loading a table of 50,000
    tokens. Each lag is compared with the lag beside no such work.
    """
    sayso, store = await run.crowded(), run.store
    huge = await sayso.open(STREAMS)
    await asyncio.wait_for(huge.ask(tokens.prompt(run.plan.huge_tokens, "table", tokens.FLOOD)), PATIENCE)
    await huge.close()
    figures = {}
    for name, work in {
        "nothing": lambda: asyncio.sleep(0.5),
        "export": lambda: sayso.admin.get("/activity/export/?format=csv"),
        "search": lambda: sayso.admin.get("/activity/?q=nowhere"),
        "render": lambda: huge.browser.get(f"/chats/{huge.chat}/"),
    }.items():
        figures[name] = await _beside(run, sayso, work)

    caller = await sayso.open(STREAMS)
    store.is_slow = True
    store.reached.clear()
    await caller.send("call store__get_report")
    async with asyncio.timeout(PATIENCE):
        while not store.reached:  # noqa: ASYNC110 (added to by another thread)
            await asyncio.sleep(0.05)
    figures["slow_tool"] = await _beside(run, sayso, lambda: asyncio.sleep(0.5))
    store.is_slow = False
    await asyncio.wait_for(caller.finished.wait(), PATIENCE)
    await caller.close()
    return figures


async def _beside(run: Run, sayso: Sayso, work: Callable[[], Awaitable[Any]]) -> Figures:
    """`work` is done over and over for as long as the answers last."""
    pages, durations = await sayso.open_many(STREAMS), []
    await sayso.settle()
    answers = asyncio.create_task(load.ask_all(pages, tokens.prompt(run.plan.tokens), run.plan.patience))
    while not answers.done():
        began = time.monotonic()
        await work()
        durations.append((time.monotonic() - began) * 1000)
    await answers
    await load.close_all(pages)
    return load.delivery(pages, run.plan.tokens) | {"work_ms": median(durations)}


async def kill(run: Run) -> Figures:
    """`kill -9` during an answer, at three points in a second.

    The figure is the most text that the page had shown and no longer has after the restart, in seconds of streaming.
    """
    sayso, rounds = await run.sayso(), []
    for number in range(run.plan.repeats):
        page = await sayso.open(0)
        await page.send(tokens.prompt(1000))
        # The first kill comes just before a once-a-second save, and the others earlier in that second.
        async with asyncio.timeout(PATIENCE):
            while len(page.lags) < tokens.RATE * (2.9 - number / run.plan.repeats):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        sayso.restart()
        await page.finished.wait()
        await page.close()
        kept = set(tokens.PATTERN.findall((await page.browser.get(f"/chats/{page.chat}/")).body))
        lost = len(page.lags.keys() - kept)
        rounds.append({"shown": len(page.lags), "kept": len(kept), "seconds_lost": lost / tokens.RATE})
    await sayso.warm_up()
    return {"most_seconds_lost": max(each["seconds_lost"] for each in rounds), "rounds": rounds}
