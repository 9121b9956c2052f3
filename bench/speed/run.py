"""One sitting: its loads, and the servers that its measures share."""

import asyncio
import sys
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from bench.scale.seed import waiting_calls
from bench.speed import environments
from bench.speed.peers import Chainlit, Model, Relay
from bench.speed.sayso import Sayso, Store, deployed
from bench.speed.subject import Subject
from tests.product import MANAGE

CHATS = ("sayso", "chainlit", "relay")
SUBJECTS = (*CHATS, "fastmcp")
BYSTANDERS = 50  # people who have pages open and do nothing


@dataclass(frozen=True)
class Plan:
    name: str = "full"
    repeats: int = 3
    clicks: int = 21  # the repeats of what takes milliseconds
    light: int = 20  # streams
    medium: int = 50
    heavy: int = 200
    light_tokens: int = 400
    tokens: int = 250
    patience: int = 40  # seconds for one round
    long_tokens: int = 10_000
    long_rate: int = 1000
    reload_tokens: int = 4000
    huge_tokens: int = 50_000
    waiting_calls: int = 10_000
    idle_sockets: int = 1000
    call_turns: int = 30
    waiting_agents: int = 1000
    waiting_seconds: int = 90
    recent_calls: int = 50_000
    unread_answers: int = 6
    soak_seconds: int = 600
    soak_tokens: int = 1500


QUICK = Plan(
    "quick",
    repeats=1,
    clicks=5,
    long_rate=2500,
    unread_answers=3,
    waiting_calls=1000,
    idle_sockets=100,
    call_turns=5,
    waiting_agents=100,
    waiting_seconds=10,
)
TINY = Plan(
    "tiny",
    **{"repeats": 1, "clicks": 2, "light": 2, "medium": 3, "heavy": 4, "light_tokens": 70, "tokens": 70},
    **{"patience": 90, "long_tokens": 1000, "huge_tokens": 2000, "waiting_calls": 20, "idle_sockets": 8},
    **{"unread_answers": 2, "soak_seconds": 6, "soak_tokens": 70, "reload_tokens": 400},
    **{"call_turns": 1, "waiting_agents": 4, "waiting_seconds": 2, "recent_calls": 200},
)


class Run(AsyncExitStack):
    """A server starts when a measure first needs it."""

    def __init__(self, folder: Path, plan: Plan, names: tuple[str, ...] = SUBJECTS, entry: Path = MANAGE) -> None:
        super().__init__()
        self.folder, self.plan, self.names, self._entry = folder, plan, names, entry
        self._python = Path(sys.executable) if plan.name == "tiny" else environments.python_with_sayso()
        self.model, self.store = self.enter_context(Model()), self.enter_context(Store())
        self._started: dict[str, Subject] = {}
        self._crowded: Sayso | None = None

    def deploy(self, name: str, people: int, *, several: bool = False) -> AbstractAsyncContextManager[Sayso]:
        (self.folder / name).mkdir()
        return deployed(self.folder / name, self.model, self.store, people, self._python, self._entry, several=several)

    async def sayso(self) -> Sayso:
        return await self._subject("sayso")

    async def crowded(self) -> Sayso:
        """Another Sayso, in which many calls wait."""
        if not self._crowded:
            self._crowded = await self.enter_async_context(self.deploy("crowded", self.plan.light + BYSTANDERS))
            self._crowded.site.webs[0].stop()  # its sweep would take ids that the seeding has counted on
            await asyncio.to_thread(waiting_calls, self._crowded.site.webs[0], self.plan.waiting_calls)
            self._crowded.restart()
            await self._crowded.warm_up()
        return self._crowded

    async def subjects(self) -> list[Subject]:
        return [await self._subject(name) for name in self.names if name in CHATS]

    async def _subject(self, name: str) -> Subject:
        if name not in self._started:
            if name == "sayso":
                people = max(self.plan.light, self.plan.medium, self.plan.heavy)
                subject = await self.enter_async_context(self.deploy(name, people))
            else:
                subject = self.enter_context({"chainlit": Chainlit, "relay": Relay}[name](self.model))
                await subject.warm_up()
            print(f"  {name} is up: {subject.pids}", file=sys.stderr)
            self._started[name] = subject
        return self._started[name]
