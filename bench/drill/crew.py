"""When chats and agents set to work: evenly over the drill, and some more for each fault."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from bench.drill.agents import HABITS, Agent, Habit
from bench.drill.chats import Chat
from bench.drill.connection import Connection
from bench.drill.orders import ALLOWED, APPROVED, DENIED, KINDS, UNPREVIEWED, Book, Kind
from bench.drill.people import Desk
from bench.drill.tasks import Task

AT_ONCE = 10
CALLS_PER_CHAT = (1, 6, 6, 6)  # With no other call to wait for, an unknown one ends its turn.
WAYS = {"store": "chat direct", "hosted": "chat hosted"}  # by server


class Crew:
    def __init__(self, book: Book, desk: Desk, connect: Callable[[str], Connection], dice: random.Random) -> None:
        self._book, self._desk, self._connect, self._dice = book, desk, connect, dice
        self._habits = itertools.cycle(dice.sample(HABITS, len(HABITS)))
        self._for_faults = itertools.cycle(habit for habit in HABITS if habit.is_allowed)
        self._servers, self._approved = itertools.cycle(WAYS), itertools.cycle(APPROVED)
        self._kinds = {server: itertools.cycle(KINDS) for server in WAYS}
        self._threads, self._starting = ThreadPoolExecutor(4 * AT_ONCE), threading.RLock()
        self._working: list[Future[None]] = []
        self.agents_started = 0
        self.tasks: list[Task] = []

    def keep_busy(self, writes: int, *, with_agent: bool) -> None:
        """Start one more, if there is room. A drill of few writes has few chats at once, or it would overshoot."""
        with self._starting:
            if self._count_working() >= (AT_ONCE if with_agent else min(AT_ONCE, 1 + writes // 20)):
                return
            if with_agent:
                self.agents_started += 1
                self._start_agent(next(self._habits)).may_hang_up.set()
            else:
                self.start_chat(next(self._servers), self._dice.choice(CALLS_PER_CHAT))

    def start_chat(self, server: str, calls: int, *, is_held: bool = False) -> Chat:
        orders = [self._book.add(WAYS[server], next(self._kinds[server])) for _ in range(calls)]
        for order in orders:
            order.is_held = is_held
        chat = Chat(server, orders, self._desk)
        chat.may_be_reviewed.set()
        self._start(chat)
        return chat

    def start_unreviewed_chat(self, server: str) -> Chat:
        """It has no previews, so that it can be approved while its server is down."""
        chat = Chat(server, [self._book.add(WAYS[server], kind) for kind in UNPREVIEWED], self._desk)
        self._start(chat)
        return chat

    def start_agent_for_fault(self) -> Agent:
        """Its answer is kept back, and it stays connected, until it may hang up."""
        return self._start_agent(next(self._for_faults))

    def _start_agent(self, habit: Habit) -> Agent:
        if habit.is_allowed:
            kind = Kind(ALLOWED)
        elif habit.is_denied:
            kind = self._dice.choice(DENIED)
        else:
            kind = next(self._approved)
        agent = Agent(self._book.add("agent", kind), habit, self._connect(habit.style), self._desk)
        self._start(agent)
        return agent

    def _start(self, task: Task) -> None:
        with self._starting:
            self.tasks.append(task)
            self._working.append(self._threads.submit(task.run, task.work))

    def _count_working(self) -> int:
        for work in [work for work in self._working if work.done()]:
            self._working.remove(work)
            work.result()
        return len(self._working)

    def _wait(self) -> None:
        while self._count_working():
            time.sleep(0.05)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._starting:
            yield

    def interrupt(self, copied_at: float) -> list[Task]:
        """While paused, once Sayso has been killed. Gives those of whose work the copy lacks some."""
        self._desk.is_restoring = True
        self._wait()
        time.sleep(1)  # A write that had just left reaches its server.
        self._desk.is_restoring = False
        tasks = [task for task in self.tasks if task.ended_at > copied_at]
        for task in tasks:
            for order in task.orders:
                order.note_restore()
        return tasks

    def recover(self, tasks: list[Task], copied_at: float) -> None:
        self._each(tasks, lambda task: partial(task.recover, copied_at))

    def finish(self) -> None:
        self._wait()
        self._each([task for task in self.tasks if not task.trouble], lambda task: task.finish)

    def stop(self) -> None:
        """So that a drill that breaks off does not wait for its threads."""
        self._desk.is_restoring = True
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _each(self, tasks: list[Task], step_of: Callable[[Task], Callable[[], None]]) -> None:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            list(threads.map(lambda task: task.run(step_of(task)), tasks))
