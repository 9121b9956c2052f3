"""How long a person waits after a click."""

import asyncio
import re
import time
import uuid
from itertools import cycle, islice
from statistics import median

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bench.scale import pages as scale
from bench.speed import load, tokens
from bench.speed.browser import Browser
from bench.speed.load import Figures
from bench.speed.page import PATIENCE
from bench.speed.run import Run
from bench.speed.sayso import Sayso

LENGTH = 10  # tokens


async def first_token(run: Run) -> Figures:
    """From Send to the first token, for one stream in a chat that is already open, 21 times.

    Sayso is also timed from the home page, where a first message loads the chat's page and opens its socket.
    """
    subjects = await run.subjects()
    rounds: dict[str, list[Figures]] = {subject.name: [] for subject in subjects}
    for _ in range(run.plan.clicks):
        for subject in subjects:
            page = await subject.open(0)
            await subject.settle()
            await asyncio.wait_for(page.ask(tokens.prompt(LENGTH)), PATIENCE)
            await page.close()
            await subject.settle()
            rounds[subject.name].append(load.delivery([page], LENGTH))
    figures = {name: load.medians(each) for name, each in rounds.items()}
    if "sayso" in figures:
        sayso = await run.sayso()
        figures["sayso"]["from_home_page_ms"] = median([await _from_home_page(sayso) for _ in range(run.plan.clicks)])
    return figures


async def _from_home_page(sayso: Sayso) -> float:
    """A chat's first message also loads the chat's page and opens its socket."""
    browser: Browser = sayso.people[0]
    home = (await browser.get("/")).body.decode()
    chosen = {
        "model": re.search(r'id="model-(\d+)"', home)[1],
        "servers": re.search(r'name="servers" value="(\d+)"', home)[1],
    }
    await sayso.settle()
    began = time.monotonic()
    reply = await browser.post("/chats/start/", text=tokens.prompt(LENGTH), key=uuid.uuid4(), **chosen)
    path = reply.headers[b"hx-redirect"].decode()
    has_text, loaded = tokens.PATTERN.search((await browser.get(path)).body), time.monotonic()
    page = await browser.watch(f"chat={path.split('/')[2]}")
    await asyncio.wait_for(page.finished.wait(), PATIENCE)
    await page.close()
    return ((loaded if has_text else page.first_at) - began) * 1000


async def approve(run: Run) -> Figures:
    """From the reviewer's POST to the start of the tool, 21 times, with the chat and the queue open.

    It is compared with the sum of a bare POST and a bare call. The POST is signed in and writes nothing: it marks a
    seen chat as seen. The call is a round trip on an MCP session that is already open.
    """
    sayso, store, rounds = await run.sayso(), run.store, []
    chat = await sayso.people[0].new_chat()
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {store.token}"}, trust_env=False) as http,
        Client(streamable_http_client(store.url, http_client=http), validate_tool_results=False) as client,
    ):
        for _ in range(1 + run.plan.clicks):
            click = await approve_one(run)
            post = await load.timed(sayso.people[0].post(f"/chats/{chat}/seen/"))
            call = await load.timed(client.call_tool("cancel_order", {"order_id": 1042}))
            rounds.append({"ms": click, "post_ms": post, "call_ms": call})
    figures = {name: median(each[name] for each in rounds[1:]) for name in rounds[0]}  # the first warms up
    return figures | {"bare_ms": figures["post_ms"] + figures["call_ms"], "rounds": rounds[1:]}


async def approve_one(run: Run) -> float:
    """Milliseconds from the click to the start of the tool, with the chat and the reviewer's queue open."""
    sayso, reached = await run.sayso(), run.store.reached
    page, queue = await sayso.open(0), await sayso.reviewer.watch("tab=waiting")
    await page.send("call store__cancel_order")
    call, revision = await asyncio.wait_for(page.waiting.get(), PATIENCE)
    await sayso.settle()
    reached.clear()
    began = time.monotonic()
    await sayso.reviewer.post(f"/calls/{call}/decision/", decision="approve", revision=revision)
    async with asyncio.timeout(PATIENCE):
        while not page.lags:  # the model has had the result
            page.finished.clear()
            await page.finished.wait()
    await sayso.settle()
    await load.close_all([page, queue])
    (ran_at,) = reached
    return (ran_at - began) * 1000


async def reload(run: Run) -> Figures:
    """A chat of 20 answers of 4,000 tokens is loaded against one of 4, 21 times after a restart.

    The answers are prose, code, a list and a table in turn. Those that are not simple Markdown have their HTML stored
    by then. `many_first_ms` is the first load, when nothing is in memory.
    """
    sayso, chats = await run.sayso(), {}
    for name, answers in (("few", 4), ("many", 20)):
        page = await sayso.open(0)
        for shape in islice(cycle(tokens.SHAPES), answers):
            await asyncio.wait_for(page.ask(tokens.prompt(run.plan.reload_tokens, shape, tokens.FLOOD)), PATIENCE)
            await sayso.settle()
        await page.close()
        chats[name] = f"/chats/{page.chat}/"
    sayso.restart()
    await sayso.warm_up()
    times: dict[str, list[float]] = {name: [] for name in chats}
    for _ in range(run.plan.clicks):
        for name, path in chats.items():
            await sayso.settle()
            times[name].append(await load.timed(sayso.people[0].get(path)))
    return {f"{name}_ms": median(each) for name, each in times.items()} | {"many_first_ms": times["many"][0]}


async def pages(run: Run) -> Figures:
    """The chat, queue, search and activity pages on 100,000 calls and messages against 10,000.

    The chat has 2,000 turns against 200. Django's test client loads the pages, and their queries are counted. The
    counts for the queue's Decided tab differ, since only its smaller sample opens a call that has earlier calls.
    bench/scale/pages.py describes the data, and runs this measure alone.
    """
    found = await asyncio.to_thread(scale.measure, run.folder / "pages", run.plan.name != "full")
    return {
        "worst_ratio": max(page["ratio"] for page in found.values()),
        "with_other_query_count": sum(len(set(page["queries"].values())) > 1 for page in found.values()),
        **found,
    }
