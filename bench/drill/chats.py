"""A chat that asks for some credits, and the model that proposes them."""

import math
import threading
import time
import uuid
from contextlib import suppress

from bench.drill.orders import Book, Order
from bench.drill.people import OPEN, Data, Desk, patiently
from bench.drill.tasks import Task
from tests.fakes.provider import FakeProvider, Say, Tool, Use


class Creditor(FakeProvider):
    """A message names a server and some orders. The model asks to credit each, once."""

    def __init__(self, book: Book) -> None:
        super().__init__()
        self._book = book

    def ask(self, context: list[Data]) -> Say | Use:
        self.requests.clear()
        if any("arguments" in item for item in context):
            return Say("That is all for these orders.", delay=0.02)
        content = next(item["content"] for item in context if item.get("role") == "user")
        server, *numbers = (content if isinstance(content, str) else content[0]["text"]).split()
        orders = [self._book.orders[int(number)] for number in numbers]
        return Use(*(Tool(server, order.tool, order.arguments) for order in orders))


class Chat(Task):
    def __init__(self, server: str, orders: list[Order], desk: Desk) -> None:
        super().__init__(orders)
        self._server, self._desk = server, desk
        self._text = " ".join([server, *(str(order.number) for order in orders)])
        self._path, self._accepted_at, self._may_be_forgotten = "", math.inf, False
        self.may_be_reviewed = threading.Event()

    def __str__(self) -> str:
        return f"The chat “{self._text}” ({self._path})"

    def work(self) -> None:
        chat = self._desk.request("support", "conversations", {"servers": [self._server]}).json()
        self._path, key = f"conversations/{chat['id']}", {"Idempotency-Key": str(uuid.uuid4())}
        self._desk.request("support", f"{self._path}/messages", {"text": self._text}, **key).raise_for_status()
        self._accepted_at = time.monotonic()
        time.sleep(0.3)
        with suppress(TimeoutError):  # Several faults can hold one chat up. It is stuck if the last look finds it so.
            self.finish()

    def recover(self, copied_at: float) -> None:
        """Its message is not sent again. The manual says that it would be a new one."""
        self._may_be_forgotten |= self._accepted_at > copied_at
        self.finish()

    def finish(self) -> None:
        for _ in patiently(pause=0.4):
            seen = self._look()
            self.calls = seen["calls"] if seen else []
            if not seen:
                return
            has_open_calls = any(call["state"] in OPEN for call in self.calls)
            if seen["error"] and (has_open_calls or not self.calls):
                self._desk.request("support", f"{self._path}/retry", {})
            elif seen["state"] == "idle" and not has_open_calls:
                return
            elif self.may_be_reviewed.is_set():
                self._attend(is_waiting=seen["state"] == "waiting")

    def _look(self) -> Data | None:
        """None if a restore has forgotten the message."""
        seen = self._desk.request("support", self._path).json() if self._path else {}
        said = [message["text"] for message in seen.get("messages", []) if message["role"] == "user"]
        if not said and self._may_be_forgotten:
            return None
        if said != [self._text]:
            raise ValueError("it lost or repeated its message")
        return seen

    def _attend(self, *, is_waiting: bool) -> None:
        orders = {order.number: order for order in self.orders}
        for call in self.calls:
            order = orders[call["arguments"]["order_id"]]
            order.was_delayed |= bool(call["retry_at"])
            self._desk.review(call, order)
            if call["state"] == "unknown" and is_waiting:
                self._desk.settle(call, order)
