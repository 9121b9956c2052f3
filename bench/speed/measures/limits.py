"""What rules that add up recent calls cost, when there are many of those."""

import asyncio
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from statistics import median

from bench.speed import agents, load
from bench.speed.agents import Caller
from bench.speed.load import Figures
from bench.speed.run import Run
from bench.speed.sayso import ENROLLING, Sayso

CAP = {"server": "store", "tool": agents.TOOL, "effect": "deny", "when": "total.order_id > 1e15"}
SCOPES = ("requester", "everyone", "args.order_id")


async def totals(run: Run) -> Figures:
    """Ten allowed calls of an agent under three `total` rules, one for each kind of `per`, 21 times.

    One Sayso has 50,000 calls of that person and tool from the last day, and the other has none. Then a `total` rule is
    tried on the past calls of the first.
    """
    async with run.deploy("no-calls", 1) as empty, run.deploy("busy", 1) as busy, AsyncExitStack() as clients:
        sites, callers = {"empty": empty, "busy": busy}, {}
        for name, sayso in sites.items():
            (token,) = await sayso.new_agents(["person-0"])
            callers[name] = await clients.enter_async_context(agents.caller(sayso.mcp_url, token))
            await callers[name].call()
        command = [sys.executable, ENROLLING, "repeat", str(run.plan.recent_calls)]
        await asyncio.to_thread(subprocess.check_call, command, env=busy.site.webs[0].env)
        for sayso in sites.values():
            for per in SCOPES:
                await _post(sayso, "rules", {**CAP, "name": f"Cap per {per}", "per": per})
            await sayso.settle()
        first = {name: await load.timed(caller.call()) for name, caller in callers.items()}
        times: dict[str, list[float]] = {name: [] for name in sites}
        for _ in range(run.plan.clicks):
            for name, caller in callers.items():
                await sites[name].settle()
                times[name].append(await load.timed(_ten_calls(caller)))
        began = time.monotonic()
        past = await _post(busy, "rules/try", {**CAP, "name": "Draft", "when": "total.order_id > 0"})
        return {
            **{name: {"ten_calls_ms": median(times[name]), "first_call_ms": first[name]} for name in sites},
            "past": {"tried": past["tried"], "blocked": past["blocked"], "seconds": time.monotonic() - began},
        }


async def _ten_calls(caller: Caller) -> None:
    for _ in range(10):
        await caller.call()


async def _post(sayso: Sayso, path: str, body: Figures) -> Figures:
    reply = await asyncio.to_thread(lambda: sayso.site.webs[0].person("admin").post(path, **body))
    return reply.raise_for_status().json()
