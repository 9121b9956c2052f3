"""One round of streams against one subject, and the medians of several."""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Iterable
from typing import Any

from websockets import ConnectionClosed

from bench.speed import tokens
from bench.speed.browser import Refused
from bench.speed.page import Page
from bench.speed.subject import Subject

Figures = dict[str, Any]
RAMP_SECONDS = 1


async def stream(
    subject: Subject, streams: int, length: int, patience: float, shape: str = "prose", rate: int = tokens.RATE
) -> Figures:
    """One round: a new chat for each stream, and then all the messages within one second.

    The pages are open and the server is quiet beforehand. The CPU clock of the server's processes and their children
    runs from the first message until the server is quiet again, so it includes accepting the message and storing the
    answer. CPU per token is that time over the tokens delivered.

    A round ends after `patience` seconds, which is 40 in a full run. A server that has not finished by then is judged
    on what it delivered, which understates its lag, and is restarted.
    """
    pages = await subject.open_many(streams)
    before = await subject.settle()
    began, driver_before = time.monotonic(), time.process_time()
    is_over = await ask_all(pages, tokens.prompt(length, shape, rate), patience)
    seconds, driver = time.monotonic() - began, time.process_time() - driver_before
    after = await subject.settle() if is_over else subject.cpu()
    figures = delivery(pages, length)
    spent = {role: (after[role] - before[role]) * 1000 for role in after}
    thousands = sum(len(page.lags) for page in pages) / 1000
    figures |= {"seconds": seconds, "driver_cores": driver / seconds, "cpu_ms": sum(spent.values())}
    figures["cpu_ms_per_1000_tokens"] = ratio(figures["cpu_ms"], thousands)
    if len(spent) > 1:
        figures |= {f"{role}_cpu_ms_per_1000_tokens": ratio(ms, thousands) for role, ms in spent.items()}
    await close_all(pages)
    if not is_over:  # its backlog would take the CPU from the next round
        subject.restart()
        await subject.warm_up()
    await subject.settle()
    shown = ("delivered", "cpu_ms_per_1000_tokens", "lag_p95_ms", "first_token_p50_ms", "seconds")
    print(f"  {subject.name}, {streams} x {length}:", rounded({name: figures[name] for name in shown}), file=sys.stderr)
    return figures


async def ask_all(pages: list[Page], prompt: str, patience: float) -> bool:
    """Whether every answer ended in time."""

    async def ask(number: int) -> None:
        await asyncio.sleep(RAMP_SECONDS * number / len(pages))
        try:
            await pages[number].ask(prompt)
        except (Refused, ConnectionClosed, ConnectionError) as error:  # its tokens count as not delivered
            print(f"  A message failed: {error}", file=sys.stderr)

    try:
        await asyncio.wait_for(asyncio.gather(*map(ask, range(len(pages)))), patience)
    except TimeoutError:
        return False
    return True


async def close_all(pages: Iterable[Page]) -> None:
    await asyncio.gather(*(page.close() for page in pages))


async def timed(work: Awaitable[Any]) -> float:
    """In milliseconds."""
    began = time.monotonic()
    await work
    return (time.monotonic() - began) * 1000


def delivery(pages: list[Page], length: int) -> Figures:
    """What the driver saw of the tokens, and when.

    `delivered` is the share that it saw, and Sayso misses a target if that is below 1. `streamed` leaves out the tokens
    that showed only in the finished answer. A token's lag runs from the time at which the model sent it until the
    driver first sees it. So the wait before the model is asked shows only in the time to first token.
    """
    lags = [lag * 1000 for page in pages for lag in page.lags.values()]
    firsts = [(page.first_at - page.asked_at) * 1000 for page in pages if page.first_at]
    return {
        "delivered": sum(min(len(page.lags), length) for page in pages) / (len(pages) * length),
        "streamed": sum(min(len(page.streamed), length) for page in pages) / (len(pages) * length),
        "lag_p50_ms": percentile(lags, 50),
        "lag_p95_ms": percentile(lags, 95),
        "lag_max_ms": percentile(lags, 100),
        "first_token_p50_ms": percentile(firsts, 50),
        "first_token_p95_ms": percentile(firsts, 95),
    }


def percentile(values: list[float], share: int) -> float | None:
    return sorted(values)[(len(values) - 1) * share // 100] if values else None


def ratio(ours: float | None, theirs: float | None) -> float | None:
    return ours / theirs if ours is not None and theirs else None


def medians(rounds: list[Figures]) -> Figures:
    """Delivery is the worst round's: a median would hide a loss."""
    known = {name: [each[name] for each in rounds if each[name] is not None] for name in rounds[0]}
    middle = {name: statistics.median(values) if values else None for name, values in known.items()}
    return middle | {name: min(known[name]) for name in ("delivered", "streamed") if name in known} | {"rounds": rounds}


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: rounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
