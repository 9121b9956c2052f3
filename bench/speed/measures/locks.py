"""How much of an answer everyone else has to wait for, on PostgreSQL."""

import asyncio
import time
from collections import Counter

import psycopg

from bench.speed import tokens
from bench.speed.load import Figures
from bench.speed.page import PATIENCE
from bench.speed.run import Run

ROUNDS_PER_CLICK = 3
SAMPLE_SECONDS = 0.001
# The keys are those of `chatapp.lib.locks`: the policy, which each transaction holds, and the audit chain.
HELD = """
SELECT coalesce(bool_or(mode = 'ExclusiveLock'), false), count(*) > 0 FROM pg_locks
WHERE locktype = 'advisory' AND granted
AND (classid::bigint << 32 | objid::bigint) IN (hashtext('sayso.write')::bigint, hashtextextended('', 3))
"""


async def shared_by_all(run: Run) -> Figures:
    """How long an answer holds a lock that everyone shares, on PostgreSQL with several processes.

    `pg_locks` is sampled during 63 answers, each from Send to the last redraw. An answer has one token, so that almost
    none of its time is the model's.
    """
    samples: Counter[str] = Counter()
    rounds, seconds = ROUNDS_PER_CLICK * run.plan.clicks, 0.0
    async with (
        run.deploy("locks", 1, several=True) as sayso,
        await psycopg.AsyncConnection.connect(sayso.site.postgresql.url(), autocommit=True) as database,
    ):
        for _ in range(rounds):
            page = await sayso.open(0)
            await sayso.settle()
            began = time.monotonic()
            answering = asyncio.create_task(asyncio.wait_for(page.ask(tokens.prompt(1, rate=1000)), PATIENCE))
            while not answering.done():
                is_exclusive, is_open = await (await database.execute(HELD)).fetchone()
                samples.update(all=1, exclusive=int(is_exclusive), in_transaction=int(is_open))
                await asyncio.sleep(SAMPLE_SECONDS)
            await answering
            seconds += time.monotonic() - began
            await page.close()
    if not samples["in_transaction"]:
        raise RuntimeError("No lock was ever seen. Are their keys still those of chatapp.lib.locks?")
    answer_ms = seconds * 1000 / rounds
    shares = {f"{name}_ms": answer_ms * samples[name] / samples["all"] for name in ("exclusive", "in_transaction")}
    return {"answer_ms": answer_ms, **shares, "samples": samples["all"]}
