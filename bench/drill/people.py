"""The people who decide and settle calls. They use any web process, and try again when there is no answer."""

import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx

from bench.drill.orders import ALLOWED, LARGE, SMALL, STAGED, Order

Data = dict[str, Any]
OPEN = ("pending", "approved", "running")
PATIENCE_SECONDS = 240
PEOPLE = ("support", "finance-1", "finance-2", "lead", "admin")

# An allowed call asks its requester during a hold, and when an identical one is in doubt.
_APPROVERS = {
    ALLOWED: ["support"],
    SMALL: ["finance-1"],
    LARGE: ["finance-1", "finance-2"],
    STAGED: ["lead", "finance-1"],
}
# These come before a denial, and must not be enough. One is too early, and one person votes twice.
_TOO_FEW = {LARGE: ["finance-1", "finance-1"], STAGED: ["finance-1", "lead", "lead"]}


class Interrupted(Exception):
    """Sayso is being restored, so nobody may simply repeat a request."""


def patiently(is_done: Callable[[], object] = lambda: False, pause: float = 0) -> Iterator[None]:
    """The pause grows with the wait, up to four times."""
    began = time.monotonic()
    while not is_done():
        waited = time.monotonic() - began
        if waited > PATIENCE_SECONDS:
            raise TimeoutError("it waited in vain")
        yield
        time.sleep(pause * min(1 + waited / 2, 4))


class Desk:
    def __init__(self, urls: list[str], tokens: dict[str, str], dice: random.Random) -> None:
        self._urls, self._tokens, self._dice = urls, tokens, dice
        # It outlasts a freeze. A request that was given up would still be served afterwards, and out of order.
        self._http = httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS)
        self.is_restoring = self.is_slow_to_settle = False

    def check_not_restoring(self) -> None:
        if self.is_restoring:
            raise Interrupted

    def request(self, who: str, path: str, body: Data | None = None, **headers: str) -> httpx.Response:
        headers["Authorization"] = f"Bearer {self._tokens[who]}"
        for _ in patiently(pause=0.3):
            self.check_not_restoring()
            url = f"{self._dice.choice(self._urls)}/api/v1/{path}"
            with suppress(httpx.TransportError):
                reply = self._http.request("GET" if body is None else "POST", url, json=body, headers=headers)
                if reply.status_code < 500 and reply.status_code != 429:
                    break
        return reply

    def waiting_for(self, order: Order) -> list[Data]:
        path = f"approvals?state=pending&server=depot&tool={order.tool}"
        queue = self.request(_APPROVERS[order.kind.amount][0], path).json()["items"]
        return [call for call in queue if call["arguments"] == order.arguments]

    def on_record_for(self, order: Order) -> set[str]:
        """The ids of an agent's calls for this order."""
        rows = self.request("support", f"activity?server=depot&tool={order.tool}&q={order.number}").json()["items"]
        return {row["id"] for row in rows if row["arguments"] == order.arguments}

    def review(self, call: Data, order: Order) -> None:
        """People vote once on what they are shown. So if Sayso loses a vote, the call is stuck, and the drill fails."""
        approvers, version = _APPROVERS[order.kind.amount], 0
        if call["state"] == "pending" and order.kind.is_previewed:
            call = self.request(approvers[0], f"calls/{call['id']}").json()
            preview = call["preview"]
            if preview and preview["state"] == "failed":
                self.request(approvers[0], f"calls/{call['id']}/preview", {})
            if not preview or preview["state"] != "ready":
                return
            version = int(re.findall(r"version (\d+)", preview["text"])[-1])
        shown = (call["id"], call["may_have_run"], "was never sent" in call["note"], version)
        if call["state"] != "pending" or shown in order.reviewed:
            return
        order.reviewed.add(shown)

        # They look in the server's ledger only if Sayso tells them to.
        is_warned = call["may_have_run"] or "before you approve it" in call["note"]
        if is_warned and order.writes:
            self._vote(approvers[0], call, "deny")
            return
        for voter in _TOO_FEW[order.kind.amount] if order.kind.is_denied else approvers:
            order.note_vote(voter, version)
            self._vote(voter, call, "approve")
        if order.kind.is_denied:
            self._vote("finance-2", call, "deny")

    def _vote(self, voter: str, call: Data, decision: str) -> None:
        self.request(voter, f"calls/{call['id']}/decision", {"decision": decision, "revision": call["revision"]})

    def settle(self, call: Data, order: Order) -> None:
        """While a sender is frozen, they settle half of its calls before it thaws."""
        if not (self.is_slow_to_settle and order.number % 2):
            self.request("finance-1", f"calls/{call['id']}/settle", {"ran": bool(order.writes)})
