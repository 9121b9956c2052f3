"""Agents that hang up and try again. Each has one order to credit, and notes all that it is told.

Without a key, an identical call is a new one once Sayso has sent the outcome, even into a connection that the agent had
just left. So an agent without a key repeats its call only while the call cannot have succeeded, because the reviewers
have not voted or the depot keeps back its answer, or when none of its requests can have been given the outcome.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.drill.connection import STYLES, Connection, Told
from bench.drill.orders import Order
from bench.drill.people import OPEN, Data, Desk, patiently
from bench.drill.tasks import Task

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


HABITS = [
    # Of those whose call need not run, one with a key and one without are denied.
    Habit(story, style, has_key, is_denied=not story.startswith("cut off") and style == STYLES[number + has_key])
    for number, story in enumerate(STORIES)
    for style in STYLES
    for has_key in (False, True)
]


class Agent(Task):
    def __init__(self, order: Order, habit: Habit, connection: Connection, desk: Desk) -> None:
        super().__init__([order])
        self.order, self.habit = order, habit
        self._connection, self._desk = connection, desk
        self.told: list[Told] = []
        self.twin = ""  # the id of a second call, which it withdrew
        self._in_doubt: list[str] = []  # the ids of the calls that the second one warned of
        self.is_running, self.may_hang_up = threading.Event(), threading.Event()
        meta = {"sayso/key": f"order-{order.number}"} if habit.has_key else {}
        self._call = ("tools/call", {"name": f"depot__{order.tool}", "arguments": order.arguments, "_meta": meta})

    def __str__(self) -> str:
        return f"The agent of order {self.order.number} ({self.habit})"

    @property
    def outcome(self) -> Told | None:
        """Of the first call whose id it was given."""
        return next((each for each in self.told if each.is_over and each.call == self.told[0].call), None)

    def work(self) -> None:
        try:
            {"impatient": self._be_impatient, "away": self._be_away}.get(self.habit.story, self._be_cut_off)()
            self._wait_for_outcome()
            if self.habit.has_key:  # which makes a repeat safe at any time
                self._call_until_answered()
        finally:
            self.is_running.set()

    def recover(self, copied_at: float) -> None:
        """It repeats its call, whatever it was told. Sayso may have forgotten the first one, and its key."""
        self.told, self._in_doubt = [], []
        self._call_until_answered()
        self._have_reviewed()
        self._wait_for_outcome()

    def finish(self) -> None:
        known = {*self._in_doubt, *(told.call for told in self.told)}
        if not known and not self.order.was_restored:  # A fault took the only answer that it could safely ask for.
            known = self._desk.on_record_for(self.order)
        for _ in patiently(pause=0.4):
            self.calls = [self._look(call) for call in known]
            for call in self.calls:
                self._desk.review(call, self.order)
            if not any(call["state"] in OPEN for call in self.calls):
                return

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
        self.finish()
        self._ask(*self._call)

    def _be_cut_off(self) -> None:
        """It hangs up while the call runs, and repeats it. The depot answers once progress shows that it has joined."""

        def release() -> bool:
            self.release()
            return True

        self.order.is_held = True
        self._hang_up_when_running()
        for _ in patiently(lambda: self.outcome):
            if self._ask(*self._call, on_progress=release) or not (self.order.is_held or self.habit.has_key):
                break
        is_another = self.told and (self.habit.is_allowed or self.told[-1].call != self.told[0].call)
        if is_another and self.told[-1].state == "pending":
            # A fault left the first call in doubt, so Sayso asks a person about this one.
            self.twin = self.told[-1].call
            self.told = [told for told in self.told if told.call != self.twin]
            self._in_doubt = self._look(self.twin)["identical_calls"]
            self._withdraw(self.twin)
        self.release()

    def _hang_up_when_running(self) -> None:
        def hang_up() -> bool:
            self.is_running.set()
            self.may_hang_up.wait()
            return False

        if self.habit.is_allowed:
            if self.habit.has_key:
                self._connection.abandon(*self._call)
            for _ in patiently(lambda: self.is_running.is_set() or self.told):
                self._ask(*self._call, on_progress=hang_up)
            return
        self._call_until_answered()
        self._have_reviewed()
        for _ in patiently(lambda: self.is_running.is_set() or self.outcome):
            told = self._ask(*self._watching(), on_progress=hang_up)
            if told and told.state == "running":  # a task is polled, and gets no progress
                hang_up()

    def _have_reviewed(self) -> None:
        """The reviewers decide every call that waits for this order, as people who overlook a repeat would."""
        for call in self._desk.waiting_for(self.order):
            self._desk.review(call, self.order)
        for _ in patiently(pause=0.3):
            call = self._look(self.told[-1].call)
            self.order.was_delayed |= bool(call["retry_at"])
            will_wait_again = call["state"] == "approved" and not self.order.is_approved
            if call["state"] != "pending" and not will_wait_again:
                return
            self._desk.review(call, self.order)

    def _look(self, call: str) -> Data:
        return self._desk.request("support", f"calls/{call}").raise_for_status().json()

    def _wait_for_outcome(self) -> None:
        for _ in patiently(lambda: not self.told or self.outcome):
            told = self._ask(*self._watching())
            if told and told.state == "pending":  # A frozen sender's call needs a confirmation.
                self._desk.review(self._look(told.call), self.order)

    def _watching(self) -> tuple[str, Data]:
        if self.habit.style == "tasks":
            time.sleep(0.3)
            return "tasks/get", {"taskId": self.told[0].call}
        return "tools/call", {"name": "sayso_wait", "arguments": {"call": self.told[0].call}}

    def _withdraw(self, call: str) -> None:
        for _ in patiently():
            self._desk.check_not_restoring()
            if self._connection.ask("tools/call", {"name": "sayso_withdraw", "arguments": {"call": call}}):
                return

    def _call_until_answered(self) -> None:
        for _ in patiently():
            if self._ask(*self._call):
                return

    def _ask(self, method: str, params: Data, **options: Callable[[], bool]) -> Told | None:
        self._desk.check_not_restoring()
        if told := self._connection.ask(method, params, **options):
            self.told.append(told)
        return told
