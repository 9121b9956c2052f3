"""One agent's requests to the gateway, each to any web process and on a connection of its own."""

import random
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from mcp.types import INTERNAL_ERROR

from bench import wire
from bench.drill.people import OPEN, PATIENCE_SECONDS, Data

STYLES = ("2025", "2026", "tasks")


@dataclass(frozen=True)
class Told:
    call: str
    state: str
    text: str
    is_success: bool

    @property
    def is_over(self) -> bool:
        return self.state not in OPEN


class Connection:
    def __init__(self, ports: list[int], token: str, dice: random.Random, style: str) -> None:
        self._ports, self._token, self._dice = ports, token, dice
        self._revision, self._has_tasks = wire.OLD if style == "2025" else wire.NEW, style == "tasks"

    def abandon(self, method: str, params: Data) -> None:
        """Hang up with nothing read, at about the time that Sayso stores a call."""
        with closing(self._open()) as http:
            if self._send(http, method, params):
                time.sleep(self._dice.uniform(0, 0.05))

    def ask(self, method: str, params: Data, on_progress: Callable[[], bool] = lambda: True) -> Told | None:
        """None if Sayso could not answer, or `on_progress` returned false in order to hang up."""
        with closing(self._open()) as http:
            answer = self._read(http, on_progress) if self._send(http, method, params) else {}
        if answer is None:
            return None
        if not answer or answer.get("error", {}).get("code") == INTERNAL_ERROR:
            time.sleep(0.3)
            return None
        if "result" not in answer:
            raise ValueError(f"Sayso answered {answer}")
        result = answer["result"].get("result", answer["result"])  # a task that has ended holds one
        call, text = result["_meta"]["sayso/call"], " ".join(block["text"] for block in result.get("content", []))
        return Told(call["id"], call["state"], text, "content" in result and not result.get("isError"))

    def _open(self) -> HTTPConnection:
        # It outlasts a freeze. A request that was given up would still be served afterwards.
        return HTTPConnection("127.0.0.1", self._dice.choice(self._ports), timeout=PATIENCE_SECONDS)

    def _send(self, http: HTTPConnection, method: str, params: Data) -> bool:
        params = params | {"_meta": params.get("_meta", {}) | {"progressToken": 1}}
        headers, body = wire.request(self._token, self._revision, method, params, has_tasks=self._has_tasks)
        try:
            http.request("POST", "/mcp", body.encode(), headers)
        except ConnectionError:
            return False
        return True

    def _read(self, http: HTTPConnection, on_progress: Callable[[], bool]) -> Data | None:
        """The answer, which is empty if a fault took it."""
        try:
            with http.getresponse() as response:
                if response.status >= 500:
                    return {}
                if response.headers.get_content_type() != "text/event-stream":
                    return wire.messages(response.read())[0]
                for line in response:
                    for message in wire.messages(line):
                        if "id" in message:
                            return message
                        if not on_progress():
                            return None
        except (ConnectionError, HTTPException):
            pass
        return {}
