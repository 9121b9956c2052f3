"""Sayso as a subject: `sayso serve` on SQLite with default settings, and without the built-in model.

It has an MCP server whose tools go with each request, under rules that ask. Each stream has a signed-in person of its
own. The driver makes an empty chat through the API, loads the chat's page, opens its websocket, posts the message with
the session cookie and the CSRF token, and reports the answer as seen.
"""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from bench.speed.browser import Browser, SaysoPage
from bench.speed.environments import ROOT
from bench.speed.peers import Model
from bench.speed.subject import OPENING_AT_ONCE, Subject, without_settings
from bench.speed.tokens import prompt
from tests.cluster import Cluster, cluster
from tests.fakes.ledger import Ledger
from tests.people import PASSWORD, READS, REFUNDS, declaration
from tests.product import Product

ENROLLING = Path(__file__).with_name("enrolling.py")
CANCELLATIONS = {**REFUNDS, "name": "Cancellations", "tool": "cancel_order"}


class Store(Ledger):
    """With a tool that notes when it is reached, and one that takes as long as it is made to."""

    def __init__(self) -> None:
        super().__init__(token="store-token-0123456789")
        self.reached: list[float] = []
        self.is_slow = False
        self.add_tool(self.cancel_order)
        self.add_tool(self.get_report)

    async def cancel_order(self, order_id: int) -> str:
        """Cancel an order."""
        self.reached.append(time.monotonic())
        return f"Cancelled order {order_id}"

    async def get_report(self, order_id: int) -> str:
        """Work out an order's history."""
        self.reached.append(time.monotonic())
        while self.is_slow:  # noqa: ASYNC110 (set from another thread)
            await asyncio.sleep(0.1)
        return f"Order {order_id} has shipped"


class Sayso(Subject):
    name = "sayso"

    def __init__(self, site: Cluster) -> None:
        self.site = site
        self.people: list[Browser] = []
        self.reviewer, self.admin = Browser(site.webs[0].port), Browser(site.webs[0].port)

    @property
    def processes(self) -> list[Product]:
        return [*self.site.webs, *self.site.workers]

    @property
    def pids(self) -> dict[str, list[int]]:
        site = self.site
        roles = {"web": site.webs, "worker": site.workers, "redis": [site.redis], "postgresql": [site.postgresql]}
        return {role: [each.process.pid for each in members] for role, members in roles.items() if any(members)}

    @property
    def mcp_url(self) -> str:
        return f"{self.site.webs[0].url}/mcp/store"

    async def new_agents(self, owners: list[str]) -> list[str]:
        """A token for each name in the list."""
        command = [sys.executable, ENROLLING, "agents", *owners]
        return json.loads(await asyncio.to_thread(subprocess.check_output, command, env=self.site.webs[0].env))

    def hang_up(self) -> None:
        for browser in [*self.people, self.reviewer, self.admin]:
            browser.hang_up()

    def restart(self) -> None:
        self.hang_up()
        for process in self.processes:
            process.kill()
        self.site.start()

    async def open(self, person: int) -> SaysoPage:
        browser = self.people[person]
        return await browser.open(await browser.new_chat())

    async def enrol(self, model: Model, store: Store, count: int) -> None:
        first, names = self.site.webs[0], [f"person-{number}" for number in range(count)]
        declared = declaration(model, store, rules=[READS, REFUNDS, CANCELLATIONS])
        declared["users"] += [{"username": name, "password": PASSWORD} for name in names]
        (file := first.folder / "sayso.yaml").write_text(json.dumps(declared))
        command = [sys.executable, ENROLLING, "apply", file]
        output = await asyncio.to_thread(subprocess.check_output, command, env=first.env)
        tokens = json.loads(output.splitlines()[-1])
        entry, first.entry = first.entry, ENROLLING
        first.start()
        await self.reviewer.sign_in("finance-1")
        await self.admin.sign_in("admin")
        self.people = [await Browser(first.port, tokens[name]).sign_in(name) for name in names]
        # As on a server that has been set up: the store's tools are already listed.
        if not self.site.workers:  # none runs yet; the warm-up lists them
            await asyncio.to_thread(lambda: first.person("support").ask(prompt(1, rate=500), servers=["store"]))
        self.hang_up()
        first.stop()
        first.entry = entry
        for number, browser in enumerate(self.people):
            browser.port = self.site.webs[number % len(self.site.webs)].port


@asynccontextmanager
async def deployed(
    folder: Path, model: Model, store: Store, people: int, python: Path, entry: Path, *, several: bool = False
) -> AsyncIterator[Sayso]:
    with ExitStack() as stack:
        if several:
            site = stack.enter_context(cluster(folder, durable=True))
            own = {"DATABASE_URL": site.postgresql.url(), "REDIS_URL": site.redis.url}
        else:
            site, own = Cluster([stack.enter_context(Product(folder))], []), {}
        sayso = Sayso(site)
        stack.callback(sayso.hang_up)
        for process in sayso.processes:
            process.python, process.entry = python, entry
            process.env = without_settings(process.env) | own
            process.env |= {"SAYSO_DATA_DIR": str(folder / "data"), "PYTHONPATH": str(ROOT)}
        await sayso.enrol(model, store, max(people, OPENING_AT_ONCE))
        site.start()
        await sayso.warm_up()
        yield sayso
