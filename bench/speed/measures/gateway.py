"""What an agent's call costs, and what waiting agents cost everyone else."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack
from statistics import median

from bench import wire
from bench.speed import agents, load, tokens
from bench.speed.agents import Caller
from bench.speed.load import Figures
from bench.speed.page import PATIENCE
from bench.speed.peers import FastMCP
from bench.speed.run import BYSTANDERS, Run
from bench.speed.sayso import Sayso, Store
from bench.speed.subject import Subject

CALLS_IN_A_TURN = 10


async def allowed_call(run: Run) -> Figures:
    """The CPU of an agent's write that a rule allows, over 300 calls that are counted at the MCP server.

    The Python SDK drives Sayso and FastMCP's proxy, which take turns of ten calls. `gateway_vs_fastmcp` is on revision
    2026-07-28, and `gateway_vs_fastmcp_2025` on 2025-11-25. In both, FastMCP opens a session for each call, as it does
    by default. `gateway_vs_fastmcp_shared` compares with one shared session.
    """
    async with AsyncExitStack() as stack:
        subjects: dict[str, Sayso | FastMCP] = {"sayso": await run.sayso()}
        if "fastmcp" in run.names:
            subjects["fastmcp"] = stack.enter_context(FastMCP(run.store, "fresh"))
            subjects["fastmcp_shared"] = stack.enter_context(FastMCP(run.store, "shared"))
        figures = {}
        for revision in (wire.NEW, wire.OLD):
            (token,) = await subjects["sayso"].new_agents(["person-0"])
            async with AsyncExitStack() as clients:
                callers = {
                    subject: await clients.enter_async_context(agents.caller(subject.mcp_url, token, revision))
                    for subject in subjects.values()
                }
                figures[revision[:4]] = dict(zip(subjects, await _take_turns(run, callers), strict=True))
        return figures


async def _take_turns(run: Run, callers: dict[Subject, Caller]) -> list[Figures]:
    """Each CPU clock runs through the others' turns too, so that work which is put off still counts."""
    for caller in callers.values():
        for _ in range(CALLS_IN_A_TURN):  # to warm up
            await caller.call()
    before = {subject: sum((await subject.settle()).values()) for subject in callers}
    times: dict[Subject, list[float]] = {subject: [] for subject in callers}
    for _ in range(run.plan.call_turns):
        for subject, caller in callers.items():
            times[subject] += [await load.timed(caller.call()) for _ in range(CALLS_IN_A_TURN)]
    return [
        {
            "cpu_ms": (sum((await subject.settle()).values()) - before[subject]) * 1000 / len(times[subject]),
            "p50_ms": median(times[subject]),
            "calls": len(times[subject]),
            "delivered": _share_run_once(caller, run.store),
        }
        for subject, caller in callers.items()
    ]


def _share_run_once(caller: Caller, store: Store) -> float:
    runs = Counter(arguments["order_id"] for tool, arguments in store.calls if tool == agents.TOOL)
    return sum(runs[order] == 1 for order in caller.orders) / len(caller.orders)


async def waiting_agents(run: Run) -> Figures:
    """What 1,000 waiting agents cost someone else.

    The agents belong to 50 people. Each has a pending call, and renews a `sayso_wait` every 45 seconds. For 90 seconds,
    another person's one-token answers and allowed calls are timed there and on a Sayso that is just as new and has no
    waiting agents, in turns. It compares times and not CPU, since the renewals use CPU.
    """
    count = run.plan.waiting_agents
    async with run.deploy("no-agents", 1) as empty, run.deploy("agents", 1 + min(count, BYSTANDERS)) as crowded:
        secrets = await crowded.new_agents([f"person-{1 + number % BYSTANDERS}" for number in range(count)])
        async with agents.waiting(crowded.site.webs[0].port, secrets) as waiters:
            began, renewals_before = time.monotonic(), sum(waiter.renewals for waiter in waiters)
            cpu_before = sum(crowded.cpu().values()) - sum(empty.cpu().values())
            figures = await _use_in_turns(run, {"empty": empty, "crowded": crowded})
            cpu = sum(crowded.cpu().values()) - sum(empty.cpu().values()) - cpu_before
            return figures | {
                "agents": count,
                "renewals": sum(waiter.renewals for waiter in waiters) - renewals_before,
                "cores": cpu / (time.monotonic() - began),
                "kb_each": (figures["crowded"]["rss_mb"] - figures["empty"]["rss_mb"]) * 1000 / count,
            }


async def _use_in_turns(run: Run, sites: dict[str, Sayso]) -> Figures:
    async with AsyncExitStack() as clients:
        callers = {}
        for name, sayso in sites.items():
            (token,) = await sayso.new_agents(["person-0"])
            callers[name] = await clients.enter_async_context(agents.caller(sayso.mcp_url, token))
            await callers[name].call()
        rounds: dict[str, list[Figures]] = {name: [] for name in sites}
        until = time.monotonic() + run.plan.waiting_seconds
        while time.monotonic() < until:
            for name, sayso in sites.items():
                rounds[name].append(await _answer_and_call(sayso, callers[name]))
    figures = {}
    for name, sayso in sites.items():
        figures[name] = {"rounds": len(rounds[name]), "rss_mb": sayso.rss_mb()}
        figures[name]["delivered"] = min(
            _share_run_once(callers[name], run.store), *(each["delivered"] for each in rounds[name])
        )
        for what in ("answer", "call"):
            times = [each[what] for each in rounds[name]]
            figures[name] |= {f"{what}_p50_ms": median(times), f"{what}_p95_ms": load.percentile(times, 95)}
    return figures


async def _answer_and_call(sayso: Sayso, caller: Caller) -> Figures:
    """The pauses stand in for `settle`: a Sayso with waiting agents is never quiet."""
    page = await sayso.open(0)
    await asyncio.sleep(0.05)
    answer = await load.timed(asyncio.wait_for(page.ask(tokens.prompt(1)), PATIENCE))
    await page.close()
    await asyncio.sleep(0.05)
    return {"answer": answer, "call": await load.timed(caller.call()), "delivered": len(page.lags)}
