"""What goes wrong. Each fault brings chats and an agent of its own, so that it strikes where it does most harm."""

import asyncio
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from filelock import FileLock

from bench.drill import copies
from bench.drill.chats import Chat, Creditor
from bench.drill.crew import WAYS, Crew
from bench.drill.depot import Depot
from bench.drill.people import Desk
from tests.cluster import Cluster
from tests.fakes.server import LoopbackServer
from tests.product import Product
from tests.services import Service

# Every second freeze and outage is long. That freeze outlasts a worker's heartbeat and a call's deadline.
FREEZE_SECONDS, OUTAGE_SECONDS = (2, 55), (0, 20)


class Faults:
    def __init__(
        self, site: Cluster, crew: Crew, desk: Desk, provider: Creditor, store: Depot, depot: Depot, dice: random.Random
    ) -> None:
        self._site, self._crew, self._desk, self._dice = site, crew, desk, dice
        self._store, self._depot, self._is_long = store, depot, False
        self.struck: Counter[str] = Counter()
        self.violations: list[str] = []
        self.kinds: dict[str, Callable[[], None]] = {
            "web killed": partial(self._kill, site.webs, signal.SIGKILL),
            "web frozen": partial(self._freeze, site.webs),
            "provider connections dropped": partial(self._drop, [provider]),
            "server connections dropped": partial(self._drop, [store, depot]),
            "server down": self._take_servers_down,
            "backup restored": self._restore_backup,
            "database put back": self._put_database_back,
        }
        if site.postgresql and site.redis:
            self.kinds |= {
                "worker killed": partial(self._kill, site.workers, signal.SIGKILL),
                "worker stopped": partial(self._kill, site.workers, signal.SIGTERM),
                "worker frozen": partial(self._freeze, site.workers),
                "PostgreSQL crashed": partial(self._restart, site.postgresql, signal.SIGQUIT),
                "Redis killed": partial(self._restart, site.redis, signal.SIGKILL),
            }

    def strike(self, name: str) -> None:
        self.struck[name] += 1
        self._is_long = self.struck[name] % 2 == 0
        self.kinds[name]()

    def _kill(self, processes: list[Product], how: int) -> None:
        victim = self._dice.choice(processes)
        with self._writes_in_flight():
            victim.process.send_signal(how)
        victim.process.wait(60)
        victim.start(victim.command)

    def _freeze(self, processes: list[Product]) -> None:
        victim = self._dice.choice(processes)
        with ExitStack() as stack:
            stack.enter_context(self._writes_in_flight())
            if self._is_long and victim in (self._site.workers or self._site.webs):
                stack.enter_context(self._claim_kept_back(victim))
            victim.process.send_signal(signal.SIGSTOP)
        self._desk.is_slow_to_settle = True
        time.sleep(FREEZE_SECONDS[self._is_long])
        victim.process.send_signal(signal.SIGCONT)
        self._desk.is_slow_to_settle = False

    def _restart(self, service: Service, how: int) -> None:
        with self._writes_in_flight():
            service.stop(how)
        time.sleep(1)
        service.start()

    def _drop(self, servers: list[LoopbackServer]) -> None:
        with self._writes_in_flight():
            for server in servers:
                asyncio.run_coroutine_threadsafe(server.cut(), server.loop).result()

    def _take_servers_down(self) -> None:
        with self._approved_in_an_outage(), self._depot.down():
            time.sleep(OUTAGE_SECONDS[self._is_long])

    def _restore_backup(self) -> None:
        """The backup has calls that wait for their votes, and calls that are running."""
        chats, copied_at = self._unreviewed_chats(), time.monotonic()
        with self._writes_in_flight():
            put_back = copies.back_up(self._site)
        _review(chats)
        self._restore(put_back, copied_at, chats)

    def _put_database_back(self) -> None:
        """The copy has calls that are approved, and need nothing more to be sent."""
        with self._approved_in_an_outage() as chats:
            copied_at, put_back = time.monotonic(), copies.copy_database(self._site)
        self._restore(put_back, copied_at, chats)

    def _restore(self, put_back: Callable[[], None], copied_at: float, chats: list[Chat]) -> None:
        """Once these chats' calls have run. Then people check what may have run, decide, and end the hold."""
        _wait_until(lambda: all(map(_has_written, chats)))
        with self._crew.paused():
            with self._writes_in_flight():
                for process in [*self._site.webs, *self._site.workers]:
                    process.kill()
            tasks = self._crew.interrupt(copied_at)
            put_back()
            self._site.start()
            hold = self._desk.request("admin", "hold").json()["hold"]
            self._crew.recover(tasks, copied_at)
            if not hold or not self._desk.request("admin", f"hold/{hold['id']}/end", {}).is_success:
                self.violations.append("After a restore, there was no hold to end.")

    @contextmanager
    def _writes_in_flight(self) -> Iterator[None]:
        """A direct, a hosted and an agent's write have reached their servers, which keep back the answers."""
        chats = [self._crew.start_chat(server, 3, is_held=True) for server in WAYS]
        agent = self._crew.start_agent_for_fault()
        try:
            _wait_until(lambda: agent.is_running.is_set() and all(map(_has_written, chats)))
            yield
        finally:
            agent.may_hang_up.set()
            for chat in chats:
                chat.release()

    @contextmanager
    def _approved_in_an_outage(self) -> Iterator[list[Chat]]:
        """The chats' server refuses connections, and Sayso has tried in vain to send a direct and a hosted call."""
        chats = self._unreviewed_chats()
        with self._store.down():
            _review(chats)
            _wait_until(lambda: all(map(_is_delayed, chats)))
            yield chats

    @contextmanager
    def _claim_kept_back(self, sender: Product) -> Iterator[None]:
        """It has claimed a call and not sent it. Between the two it writes its note, for which it needs this lock."""
        chats = self._unreviewed_chats()
        with ExitStack() as locks:
            for note in sender.folder.glob("state/*/*.json"):
                locks.enter_context(FileLock(note.with_suffix(".lock")))
            before = len(sender.output)
            _review(chats)
            _wait_until(lambda: "state=running" in sender.output[before:])
            time.sleep(1)  # Other calls get as far.
            yield

    def _unreviewed_chats(self) -> list[Chat]:
        chats = [self._crew.start_unreviewed_chat(server) for server in WAYS]
        _wait_until(lambda: all(chat.calls for chat in chats))
        return chats


def _review(chats: list[Chat]) -> None:
    for chat in chats:
        chat.may_be_reviewed.set()


def _has_written(chat: Chat) -> bool:
    return any(order.writes for order in chat.orders) or chat.ended_at < time.monotonic()


def _is_delayed(chat: Chat) -> bool:
    return any(order.was_delayed for order in chat.orders) or chat.ended_at < time.monotonic()


def _wait_until(is_ready: Callable[[], bool]) -> None:
    """An earlier fault can keep it from happening. Then this one strikes all the same."""
    deadline = time.monotonic() + 30
    while not is_ready() and time.monotonic() < deadline:
        time.sleep(0.1)
