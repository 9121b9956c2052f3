"""The model that asks for refunds, and the people who decide them and note what Sayso accepted."""

import itertools
import json
import random
import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import httpx

from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Tool, Use

Data = dict[str, Any]
OPEN = ("pending", "approved", "running")
CALLS_PER_CHAT = 6
PATIENCE_SECONDS = 180


class Refunder(FakeProvider):
    """A message names a server and some orders. The model asks to refund each, once."""

    def ask(self, context: list[Data]) -> Say | Use:
        self.requests.clear()
        if any("arguments" in item for item in context):
            return Say("That is all for these orders.", delay=0.02)
        content = next(item["content"] for item in context if item.get("role") == "user")
        server, *orders = (content if isinstance(content, str) else content[0]["text"]).split()
        return Use(*(Tool(server, "refund_order", {"order_id": int(order), "amount": 1}) for order in orders))


@dataclass
class Book:
    """All that Sayso said yes to."""

    writes: int
    servers: tuple[str, ...]
    messages: dict[str, str] = field(default_factory=dict)  # by chat
    decisions: dict[str, str] = field(default_factory=dict)  # by call
    orders: Any = field(default_factory=lambda: itertools.count(1))
    due: float = 0  # the progress at which the next fault strikes
    spare_chats: Any = field(default_factory=lambda: threading.Semaphore(0))  # to give a fault something to hit
    faults_are_over: bool = False

    @property
    def progress(self) -> float:
        made = list(self.decisions.values())
        return min(made.count("approve"), made.count("deny")) / self.writes


class Desk:
    """A requester and a reviewer, who use any web process and try again when there is no answer."""

    def __init__(self, book: Book, urls: list[str], tokens: dict[str, str], dice: random.Random) -> None:
        self._book, self._urls, self._tokens, self._dice = book, urls, tokens, dice
        self._http = httpx.Client(trust_env=False, timeout=10)

    def request(self, who: str, path: str, body: Data | None = None, **headers: str) -> httpx.Response:
        headers["Authorization"] = f"Bearer {self._tokens[who]}"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            url = f"{self._dice.choice(self._urls)}/api/v1/{path}"
            try:
                reply = self._http.request("GET" if body is None else "POST", url, json=body, headers=headers)
                if reply.status_code < 500 and reply.status_code != 429:
                    return reply
            except httpx.TransportError:
                pass
            time.sleep(0.3)
        raise TimeoutError(f"Sayso did not answer {path}")

    def look(self, chat: str) -> Data:
        return self.request("support", f"conversations/{chat}").json()

    def work(self) -> None:
        for server in itertools.cycle(self._dice.sample(self._book.servers, len(self._book.servers))):
            while self._book.progress >= self._book.due and not self._book.spare_chats.acquire(timeout=0.1):
                if self._book.faults_are_over and self._book.progress >= 1:
                    return
            chat = self.request("support", "conversations", {"servers": [server]}).json()["id"]
            text = " ".join([server, *(str(next(self._book.orders)) for _ in range(CALLS_PER_CHAT))])
            key = {"Idempotency-Key": str(uuid.uuid4())}
            self.request("support", f"conversations/{chat}/messages", {"text": text}, **key).raise_for_status()
            self._book.messages[chat] = text
            self._decide(self._proposed(chat))

    def _proposed(self, chat: str) -> list[Data]:
        """Nothing, if the answer is slow: `finish` comes back to it."""
        for _ in range(30):
            if (seen := self.look(chat))["state"] != "running":
                return seen["calls"]
            time.sleep(0.5)
        return []

    def _decide(self, calls: list[Data]) -> None:
        for call in self._dice.sample(calls, len(calls)):
            # Odd orders are approved. A call that failed at the gate, for one, is not pending.
            decision = "approve" if call["arguments"].get("order_id", 0) % 2 else "deny"
            path = f"calls/{call['id']}/decision"
            if call["state"] == "pending" and self.request("finance-1", path, {"decision": decision}).is_success:
                self._book.decisions[call["id"]] = decision

    def _settle(self, calls: list[Data], ledger: Ledger) -> None:
        for call in calls:
            if call["state"] == "unknown":
                ran = any(arguments == call["arguments"] for _, arguments in ledger.calls)
                self.request("finance-1", f"calls/{call['id']}/settle", {"ran": ran})

    def finish(self, ledger: Ledger) -> dict[str, Data]:
        """Do what is left for a person to do, until every chat is at rest or patience ends."""
        chats, busy = {}, list(self._book.messages)
        deadline = time.monotonic() + PATIENCE_SECONDS + len(busy)
        while busy and time.monotonic() < deadline:
            for chat in busy:
                seen = chats[chat] = self.look(chat)
                self._decide(seen["calls"])
                if seen["state"] == "waiting":  # for a call in doubt, perhaps
                    self._settle(seen["calls"], ledger)
                if seen["error"] and (not seen["calls"] or has_open_calls(seen)):
                    is_retried = self.request("support", f"conversations/{chat}/retry", {}).is_success
                    seen["state"] = "running" if is_retried else seen["state"]
            busy = [chat for chat in busy if chats[chat]["state"] != "idle" or has_open_calls(chats[chat])]
            time.sleep(1)
        return chats

    def has_voted(self, call: Data) -> bool:
        return "finance-1" in json.dumps(self.request("finance-1", f"calls/{call['id']}/receipt").json())


def has_open_calls(chat: Data) -> bool:
    return any(call["state"] in OPEN for call in chat["calls"])
