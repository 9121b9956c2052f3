"""A stored request, to read or to send again from a shell. In this form it lets no hosted tool run."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chatapp.chats.traces import pieces
from chatapp.chats.traces.models import Exchange
from chatapp.lib import pretty
from chatapp.lib.data import as_object
from chatapp.lib.scrub import MASK

FILE = "[file contents]"  # stands for a file in a stored request
WITHHELD = "Sayso approved this call in the request that it sent. A copy approves nothing."


@dataclass(frozen=True)
class SentRequest:
    exchange: Exchange

    @cached_property
    def body(self) -> dict[str, Any]:
        """Only the gate sends an approval, so each is turned into a refusal here, whenever it was stored."""
        body = dict(self._as_sent)
        if isinstance(body.get("input"), list):
            body["input"] = [_withheld(item) for item in body["input"]]
        if self.lacks_servers:
            body["tools"] = [tool for tool in body["tools"] if tool["type"] != "mcp"]
        return body

    @cached_property
    def _as_sent(self) -> dict[str, Any]:
        return pieces.load(self.exchange.turn.conversation_id, self.exchange.body)

    @property
    def lacks_approvals(self) -> bool:
        return self.body.get("input") != self._as_sent.get("input")

    @cached_property
    def lacks_servers(self) -> bool:
        """A provider that has run a tool without approval would do so again for a copy that names the server."""
        if not any(tool["type"] == "mcp" for tool in self._as_sent.get("tools", [])):
            return False
        turn = self.exchange.turn
        if turn.model and turn.model.provider.ran_unasked_at:
            return True
        return any(call.ran_unasked for call in turn.calls.all())

    @cached_property
    def json(self) -> str:
        return pretty.dumps(self.body)

    @property
    def has_gaps(self) -> bool:
        return MASK in self.json or FILE in self.json

    @property
    def curl(self) -> str:
        """The body is in ASCII, so it holds no control character for a terminal to act on.

        A here-document has no limit on its length, as an argument has. With its end mark quoted the shell expands
        nothing in it, and no line of JSON can equal the mark.
        """
        lines = [f"curl --no-buffer --globoff --url {shlex.quote(self.exchange.url)}"]
        for name, value in self.exchange.headers:
            is_key = name == "Authorization"
            lines.append('-H "Authorization: Bearer $API_KEY"' if is_key else f"-H {shlex.quote(f'{name}: {value}')}")
        command = " \\\n  ".join([*lines, "--data-binary @- <<'JSON'"])
        return f"{command}\n{pretty.dumps(self.body, ensure_ascii=True)}\nJSON\n"


def _withheld(item: Any) -> Any:
    if as_object(item).get("type") == "mcp_approval_response" and item.get("approve"):
        return {**item, "approve": False, "reason": WITHHELD}
    return item
