"""Agents that hang up and try again. Each has one order to credit, and notes all that it is told.

Without a key, an identical call is a new one once Sayso has sent the outcome, even into a connection that the agent had
just left. So an agent without a key repeats its call only while the call cannot have succeeded, because the reviewers
have not voted or the depot keeps back its answer, or when none of its requests can have been given the outcome.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.drill.connection import Connection, Told
from bench.drill.depot import LARGE, SMALL, Depot
from bench.drill.people import OPEN, PATIENCE_SECONDS, Data, Desk

STORIES = ("impatient", "away", "cut off when approved", "cut off when allowed")


@dataclass(frozen=True)
class Habit:
    story: str
    style: str
    has_key: bool
    is_denied: bool = False

    @property
    def is_allowed(self) -> bool:
        return self.story == "cut off when allowed"

    def __str__(self) -> str:
        return f"{self.story}, {self.style}, {'with' if self.has_key else 'without'} a key"


class Agent:
    def __init__(self, order: int, habit: Habit, connection: Connection, desk: Desk, depot: Depot) -> None:
        self.order, self.habit = order, habit
        self._connection, self._desk, self._depot = connection, desk, depot
        self.told: list[Told] = []
        self.twin = ""  # the id of a second call, which it withdrew
        self.trouble = ""
        self.is_running, self.may_hang_up = threading.Event(), threading.Event()
        self._arguments = {"order_id": order, "amount": SMALL if habit.is_allowed else LARGE}
        meta = {"sayso/key": f"order-{order}"} if habit.has_key else {}
        self._call = ("tools/call", {"name": "depot__credit_order", "arguments": self._arguments, "_meta": meta})

    @property
    def outcome(self) -> Told | None:
        """Of the first call whose id it was given."""
        return next((each for each in self.told if each.is_over and each.call == self.told[0].call), None)

    def work(self) -> None:
        try:
            {"impatient": self._be_impatient, "away": self._be_away}.get(self.habit.story, self._be_cut_off)()
            for _ in _patiently(lambda: not self.told or self.outcome):
                self._ask(*self._watching())
            if self.habit.has_key:  # which makes a repeat safe at any time
                self._call_until_answered()
        except (TimeoutError, ValueError) as error:
            self.trouble = str(error)
        finally:
            self._depot.held.discard(self.order)
            self.is_running.set()

    def _be_impatient(self) -> None:
        """It hangs up before it has the id and after, and repeats the call each time."""
        self._connection.abandon(*self._call)
        self._call_until_answered()
        self._connection.abandon(*self._watching())
        self._call_until_answered()
        self._have_reviewed()

    def _be_away(self) -> None:
        """It has no request open while the call is decided and ends. Then it repeats the call, once."""
        self._call_until_answered()
        self._have_reviewed()
        path = f"calls/{self.told[0].call}"
        for _ in _patiently(lambda: self._desk.request("support", path).json()["state"] not in OPEN):
            time.sleep(0.3)
        self._ask(*self._call)

    def _be_cut_off(self) -> None:
        """It hangs up while the call runs, and repeats it. The depot answers once progress shows that it has joined."""
        held = self._depot.held

        def release() -> bool:
            held.discard(self.order)
            return True

        held.add(self.order)
        self._hang_up_when_running()
        for _ in _patiently(lambda: self.outcome):
            if self._ask(*self._call, on_progress=release) or (self.order not in held and not self.habit.has_key):
                break
        is_another = self.told and (self.habit.is_allowed or self.told[-1].call != self.told[0].call)
        if is_another and self.told[-1].state == "pending":
            # A fault left the first call in doubt, so Sayso asks a person about this one.
            self.twin = self.told[-1].call
            self.told = [told for told in self.told if told.call != self.twin]
            self._withdraw(self.twin)
        held.discard(self.order)

    def _hang_up_when_running(self) -> None:
        def hang_up() -> bool:
            self.is_running.set()
            self.may_hang_up.wait()
            return False

        if self.habit.is_allowed:
            if self.habit.has_key:
                self._connection.abandon(*self._call)
            for _ in _patiently(lambda: self.is_running.is_set() or self.told):
                self._ask(*self._call, on_progress=hang_up)
            return
        self._call_until_answered()
        self._have_reviewed()
        for _ in _patiently(lambda: self.is_running.is_set() or self.outcome):
            told = self._ask(*self._watching(), on_progress=hang_up)
            if told and told.state == "running":  # a task is polled, and gets no progress
                hang_up()

    def _have_reviewed(self) -> None:
        """The reviewers decide every call that waits for this order, as people who overlook a repeat would."""
        waiting = self._desk.request("finance-1", "approvals?limit=100").json()["items"]
        ids = {call["id"] for call in waiting if call["arguments"] == self._arguments}
        ids |= {told.call for told in self.told}
        for reviewer, approves in (("finance-1", True), ("finance-2", not self.habit.is_denied)):
            self._depot.approvals[self.order] += approves
            for call in ids:
                self._desk.request(reviewer, f"calls/{call}/decision", {"decision": "approve" if approves else "deny"})

    def _watching(self) -> tuple[str, Data]:
        if self.habit.style == "tasks":
            time.sleep(0.3)
            return "tasks/get", {"taskId": self.told[0].call}
        return "tools/call", {"name": "sayso_wait", "arguments": {"call": self.told[0].call}}

    def _withdraw(self, call: str) -> None:
        for _ in _patiently():
            if self._connection.ask("tools/call", {"name": "sayso_withdraw", "arguments": {"call": call}}):
                return

    def _call_until_answered(self) -> None:
        for _ in _patiently():
            if self._ask(*self._call):
                return

    def _ask(self, method: str, params: Data, **options: Callable[[], bool]) -> Told | None:
        if told := self._connection.ask(method, params, **options):
            self.told.append(told)
        return told


def _patiently(is_done: Callable[[], object] = lambda: False) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError("it waited in vain")
        yield
