import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.drill import verdict
from bench.drill.crew import Crew
from bench.drill.depot import RULES, Depot
from bench.drill.faults import Faults
from bench.drill.people import Book, Desk, Refunder
from tests.cluster import Cluster, cluster
from tests.fakes.ledger import Ledger
from tests.people import REFUNDS, declaration
from tests.product import MANAGE, Product

DESKS = 4
SETTINGS = {"SAYSO_CALL_TIMEOUT": "10", "SAYSO_MODEL_TIMEOUT": "20", "SAYSO_MESSAGES_PER_MINUTE": "10000"}


def drill(
    folder: Path,
    deployment: str,
    writes: int,
    agents: int,
    rounds: int,
    seed: int,
    entry: Path = MANAGE,
    servers: tuple[str, ...] = ("store", "hosted"),
) -> dict[str, Any]:
    """`entry` is the script that runs Sayso. Of the `servers`, `store` is direct."""
    with (
        Refunder() as provider,
        Ledger(token="drill-token-1") as ledger,
        Depot() as depot,
        _deployed(folder, deployment) as site,
    ):
        hosted = {"label": "hosted", "url": ledger.url, "mode": "hosted", "token": ledger.token}
        first = site.webs[0]
        first.apply(declaration(provider, ledger, rules=[REFUNDS, *RULES], servers=[hosted, depot.declaration]))
        tokens = {name: first.token(name) for name in ("support", "finance-1", "finance-2")}
        agent_token = first.run("token", "support", "--scope", "tools", "--name", "Drill").stdout.strip()
        for process in [*site.webs, *site.workers]:
            process.entry = entry
        site.start()

        book, urls = Book(writes, servers), [web.url for web in site.webs]
        desks = [Desk(book, urls, tokens, random.Random(f"{seed} {number}")) for number in range(DESKS)]
        faults = Faults(site, provider, ledger, depot, random.Random(seed))
        crew = Crew(agents, [web.port for web in site.webs], agent_token, desks[0], depot, seed)
        with crew, ThreadPoolExecutor(DESKS + 1) as threads:
            starting = threads.submit(crew.work, book)
            working = [threads.submit(desk.work) for desk in desks]
            try:
                faults.strike(rounds, book, crew, lambda: any(each.done() for each in working))
            finally:
                book.due, book.faults_are_over = 1, True
            for each in [*working, starting]:
                each.result()
            ledger.calm()
            report = verdict.judge(book, desks[0], ledger, crew, depot)
        if first.run("audit", "verify", check=False).returncode:
            report["violations"].append("The audit chain does not verify.")
        return {"deployment": deployment, "faults": dict(faults.struck), **report}


@contextmanager
def _deployed(folder: Path, deployment: str) -> Iterator[Cluster]:
    if deployment == "several":
        with cluster(folder, durable=True, **SETTINGS) as site:
            yield site
    else:
        with Product(folder) as product:
            product.env |= SETTINGS
            yield Cluster([product], [])
