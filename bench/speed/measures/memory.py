"""Resident memory: at first, with a page that is not read, and over time."""

import asyncio
import sys
import time
from statistics import mean, median

from bench.speed import load, tokens
from bench.speed.load import Figures
from bench.speed.measures.clicks import approve_one
from bench.speed.page import PATIENCE, Page
from bench.speed.run import Run

SAMPLES = 120


async def after_first_chats(run: Run) -> Figures:
    """The resident memory of each server and its children.

    This measure comes first, so each server has had only its warm-up, and Sayso then one approved call.
    """
    subjects = await run.subjects()
    if "sayso" in run.names:
        await approve_one(run)
    return {subject.name: {"rss_mb": subject.rss_mb()} for subject in subjects}


async def unread(run: Run) -> Figures:
    """What a page that is not read costs in memory.

    Two tabs show a chat in which 50,000 tokens of code are regenerated six times. Then one tab stops reading, for six
    more. Memory is sampled after each answer. The rise of its peak is compared with what the other tab received
    meanwhile.
    """
    sayso = await run.sayso()
    sayso.restart()  # memory that earlier loads freed would hide the growth
    page = await sayso.open(0)
    await asyncio.wait_for(page.ask(tokens.prompt(run.plan.huge_tokens, "code", tokens.FLOOD)), PATIENCE)

    async def again() -> float:
        await sayso.settle()
        await asyncio.wait_for(page.regenerate(), PATIENCE)
        await sayso.settle()
        return sayso.rss_mb()

    stalled = await page.browser.open(page.chat)
    before = [await again() for _ in range(run.plan.unread_answers)]  # with both reading, for what the work takes
    stalled.socket.transport.pause_reading()
    page.bytes_read = 0
    samples = [await again() for _ in range(run.plan.unread_answers)]
    stalled.socket.transport.abort()
    await load.close_all([page, stalled])
    return {"sent_mb": page.bytes_read / 1e6, "growth_mb": max(samples) - max(before), "rss_mb": before + samples}


async def soak(run: Run) -> Figures:
    """For ten minutes, 200 people each open a new chat, read 1,500 tokens and start again.

    The last quarter's median memory is compared with the second quarter's. The streams held at once are the median
    after the first quarter. An answer of over 5,200 tokens outlasts the tokens' time stamps, so some would count as
    lost.
    """
    sayso, plan = await run.sayso(), run.plan
    began, samples, answers = time.monotonic(), [], []
    latest: dict[int, Page] = {}
    cpu_before = sum(sayso.cpu().values())
    answer_seconds = plan.soak_tokens / tokens.RATE

    async def keep_chatting(person: int) -> None:
        await asyncio.sleep(answer_seconds * person / plan.heavy)
        while time.monotonic() < began + plan.soak_seconds:
            page = latest[person] = await sayso.open(person)
            await asyncio.wait_for(page.ask(tokens.prompt(plan.soak_tokens)), answer_seconds + PATIENCE)
            await page.close()
            answers.append(load.delivery([page], plan.soak_tokens))

    async def sample() -> None:
        for number in range(1, SAMPLES + 1):
            await asyncio.sleep(began + plan.soak_seconds * number / SAMPLES - time.monotonic())
            streams = sum(bool(page.first_at) and not page.finished.is_set() for page in latest.values())
            samples.append({"seconds": time.monotonic() - began, "rss_mb": sayso.rss_mb(), "streams": streams})
            if number % (SAMPLES // 10) == 0:
                print(f"  {load.rounded(samples[-1])}", file=sys.stderr)

    await asyncio.gather(sample(), *map(keep_chatting, range(plan.heavy)))
    sizes, quarter = [each["rss_mb"] for each in samples], SAMPLES // 4
    figures = {name: value for name, value in load.medians(answers).items() if name != "rounds"}
    return figures | {
        "answers": len(answers),
        "streams_held": median(each["streams"] for each in samples[quarter:]),
        "streams_on_average": mean(each["streams"] for each in samples[quarter:]),
        "cores": (sum(sayso.cpu().values()) - cpu_before) / (time.monotonic() - began),
        "early_mb": median(sizes[quarter : 2 * quarter]),
        "late_mb": median(sizes[-quarter:]),
        "samples": samples,
    }
