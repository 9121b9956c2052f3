"""When the agents set to work: evenly over the drill, and one more for each fault."""

import itertools
import random
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from bench.drill.agents import STORIES, Agent, Habit
from bench.drill.connection import STYLES, Connection
from bench.drill.depot import Depot
from bench.drill.people import Book, Desk

HABITS = [
    # Of those whose call need not run, one with a key and one without are denied.
    Habit(story, style, has_key, is_denied=not story.startswith("cut off") and style == STYLES[number + has_key])
    for number, story in enumerate(STORIES)
    for style in STYLES
    for has_key in (False, True)
]


class Crew(ThreadPoolExecutor):
    def __init__(self, count: int, ports: list[int], token: str, desk: Desk, depot: Depot, seed: int) -> None:
        super().__init__(max_workers=64)
        self._count, self._ports, self._token, self._desk, self._depot = count, ports, token, desk, depot
        self._seed, self._orders = seed, itertools.count(1)
        self._for_faults = itertools.cycle(habit for habit in HABITS if habit.is_allowed)
        self._working: list[tuple[Agent, Future[None]]] = []

    def work(self, book: Book) -> None:
        habits = itertools.cycle(random.Random(self._seed).sample(HABITS, len(HABITS)))
        for number in range(self._count):
            while book.progress < number / self._count and not book.faults_are_over:
                time.sleep(0.05)
            self._start(next(habits)).may_hang_up.set()

    def start_for_fault(self) -> Callable[[], None]:
        """Returns when its call is running. The agent stays connected until what this returns is called."""
        if not self._count:
            return lambda: None
        agent = self._start(next(self._for_faults))
        agent.is_running.wait(5)
        return agent.may_hang_up.set

    def finish(self) -> list[Agent]:
        for _, work in self._working:
            work.result()
        return [agent for agent, _ in self._working]

    def _start(self, habit: Habit) -> Agent:
        order = next(self._orders)
        connection = Connection(self._ports, self._token, habit.style, random.Random(f"{self._seed} agent {order}"))
        agent = Agent(order, habit, connection, self._desk, self._depot)
        self._working.append((agent, self.submit(agent.work)))
        return agent
