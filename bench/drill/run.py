import random
import sys
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from bench.drill import verdict
from bench.drill.chats import Creditor
from bench.drill.connection import Connection
from bench.drill.crew import Crew
from bench.drill.depot import RULES, Depot
from bench.drill.faults import Faults
from bench.drill.orders import Book
from bench.drill.people import PATIENCE_SECONDS, PEOPLE, Desk
from tests.cluster import Cluster, cluster
from tests.people import PASSWORD, declaration
from tests.product import MANAGE, Product

SETTINGS = {
    "SAYSO_CALL_TIMEOUT": "10",
    "SAYSO_MODEL_TIMEOUT": "20",
    "SAYSO_MESSAGES_PER_MINUTE": "10000",
    "SAYSO_AGENT_CALLS_PER_MINUTE": "10000",
}


def drill(
    folder: Path,
    deployment: str,
    writes: int,
    agents: int,
    rounds: int,
    seed: int,
    faults: Collection[str] = (),
    entry: Path = MANAGE,
) -> dict[str, Any]:
    """Without `faults`, every kind strikes. `entry` is the script that runs Sayso."""
    book, dice = Book(), random.Random(seed)
    with ExitStack() as stack:
        provider = stack.enter_context(Creditor(book))
        store, depot = (stack.enter_context(Depot(book, f"drill-token-{number}")) for number in (1, 2))
        site = stack.enter_context(_deployed(folder, deployment))
        first = site.webs[0]
        first.apply(_declaration(provider, store, depot))
        desk = Desk([web.url for web in site.webs], {name: first.token(name) for name in PEOPLE}, dice)
        token = first.run("token", "support", "--scope", "tools", "--name", "Drill").stdout.strip()
        for process in [*site.webs, *site.workers]:
            process.entry = entry
        site.start()

        crew = Crew(book, desk, partial(Connection, [web.port for web in site.webs], token, dice), dice)
        stack.callback(crew.stop)
        trouble = Faults(site, crew, desk, provider, store, depot, dice)
        kinds = list(faults or trouble.kinds)
        plan = [name for _ in range(rounds) for name in dice.sample(kinds, len(kinds))]
        _work(book, crew, trouble, plan, writes, agents)
        _say(book, "the faults are over, and each chat and agent is looked at once more")
        crew.finish()
        report = verdict.judge(book, crew.tasks, desk)
        report["violations"] += trouble.violations
        if book.approved_writes < writes:
            report["violations"].append("Writes stopped, so the drill broke off.")
        if first.run("audit", "verify", check=False).returncode:
            report["violations"].append("The audit chain does not verify.")
        return {"deployment": deployment, "faults": dict(sorted(trouble.struck.items())), **report}


def _work(book: Book, crew: Crew, faults: Faults, plan: list[str], writes: int, agents: int) -> None:
    """The faults are spread evenly over the writes. Work goes on during each, until the next one is due."""
    seen, seen_at = 0, time.monotonic()
    with ThreadPoolExecutor(1) as striker:
        striking = striker.submit(lambda: None)
        for number, name in enumerate([*plan, ""], 1):
            share = number / (len(plan) + 1)
            while book.approved_writes < share * writes or crew.agents_started < int(share * agents):
                if book.approved_writes // 100 > seen // 100:
                    _say(book, f"of {writes:,}")
                if book.approved_writes > seen or not striking.done():
                    seen, seen_at = book.approved_writes, time.monotonic()
                elif time.monotonic() > seen_at + PATIENCE_SECONDS:
                    return
                if striking.done():
                    striking.result()
                agents_due = agents * min(book.approved_writes / writes, share)
                crew.keep_busy(writes, with_agent=crew.agents_started < agents_due)
                time.sleep(0.05)
            striking.result()
            if name:
                _say(book, name)
                striking = striker.submit(faults.strike, name)


def _say(book: Book, news: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {book.approved_writes:,} approved writes: {news}", file=sys.stderr)


def _declaration(provider: Creditor, store: Depot, depot: Depot) -> dict[str, Any]:
    declared = declaration(provider, store, rules=RULES)
    declared["users"].append({"username": "lead", "password": PASSWORD, "groups": ["Leads", "Finance"]})
    servers = [store.declaration("store"), store.declaration("hosted", "hosted"), depot.declaration("depot")]
    return declared | {"servers": servers}


@contextmanager
def _deployed(folder: Path, deployment: str) -> Iterator[Cluster]:
    if deployment == "several":
        with cluster(folder, durable=True, **SETTINGS) as site:
            yield site
    else:
        with Product(folder) as product:
            product.env |= SETTINGS
            yield Cluster([product], [])
