import asyncio
import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from bench.drill.crew import Crew
from bench.drill.people import Book, Refunder
from tests.cluster import Cluster
from tests.fakes.ledger import Ledger
from tests.fakes.server import LoopbackServer
from tests.product import Product
from tests.services import Service

# The long one outlasts a worker's heartbeat and a call's deadline.
FREEZE_SECONDS = (3, 45)


class Faults:
    def __init__(self, site: Cluster, provider: Refunder, ledger: Ledger, depot: Ledger, dice: random.Random) -> None:
        self._site, self._provider, self._ledger, self._depot, self._dice = site, provider, ledger, depot, dice
        self.struck: Counter[str] = Counter()

    def strike(self, rounds: int, book: Book, crew: Crew, has_ended: Callable[[], bool]) -> None:
        """Each kind of fault once a round, spread evenly over the decisions."""
        kinds = self._kinds()
        plan = [name for _ in range(rounds) for name in self._dice.sample(list(kinds), len(kinds))]
        for number, name in enumerate(plan, 1):
            book.due = number / (len(plan) + 1)
            while book.progress < book.due and not has_ended():
                time.sleep(0.05)
            if has_ended():
                return
            # When it can, a fault strikes between a write and its answer.
            held = self._ledger.hold_next()
            book.due = (number + 1) / (len(plan) + 1)
            book.spare_chats.release(2)
            with ExitStack() as holds:
                holds.callback(held.release)
                holds.callback(crew.start_for_fault())
                held.reached.wait(20)
                self.struck[name] += 1
                kinds[name](holds.close)

    def _kinds(self) -> dict[str, Callable[[Callable[[], None]], None]]:
        site = self._site
        kinds = {
            "web killed": partial(self._kill, site.webs, signal.SIGKILL),
            "web frozen": partial(self._freeze, site.webs, "web frozen"),
            "provider connections dropped": partial(self._drop, [self._provider]),
            "server connections dropped": partial(self._drop, [self._ledger, self._depot]),
        }
        if site.postgresql and site.redis:
            kinds |= {
                "worker killed": partial(self._kill, site.workers, signal.SIGKILL),
                "worker stopped": partial(self._kill, site.workers, signal.SIGTERM),
                "worker frozen": partial(self._freeze, site.workers, "worker frozen"),
                "PostgreSQL crashed": partial(self._restart, site.postgresql, signal.SIGQUIT),
                "Redis killed": partial(self._restart, site.redis, signal.SIGKILL),
            }
        return kinds

    def _kill(self, processes: list[Product], how: int, release: Callable[[], None]) -> None:
        victim = self._dice.choice(processes)
        victim.process.send_signal(how)
        release()
        victim.process.wait(60)
        victim.start(victim.command)

    def _freeze(self, processes: list[Product], name: str, release: Callable[[], None]) -> None:
        victim = self._dice.choice(processes).process
        victim.send_signal(signal.SIGSTOP)
        release()
        time.sleep(FREEZE_SECONDS[self.struck[name] == 2])
        victim.send_signal(signal.SIGCONT)

    def _restart(self, service: Service, how: int, release: Callable[[], None]) -> None:
        service.stop(how)
        release()
        time.sleep(2)
        service.start()

    def _drop(self, servers: list[LoopbackServer], release: Callable[[], None]) -> None:
        for server in servers:
            asyncio.run_coroutine_threadsafe(server.cut(), server.loop).result()
