"""A stored request, to read or to send again from a shell."""

import json
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chatapp.lib.scrub import MASK
from chatapp.traces import pieces
from chatapp.traces.masking import FILE
from chatapp.traces.models import Exchange


@dataclass(frozen=True)
class SentRequest:
    exchange: Exchange

    @cached_property
    def body(self) -> dict[str, Any]:
        return pieces.load(self.exchange.turn.conversation_id, self.exchange.body)

    @cached_property
    def json(self) -> str:
        return json.dumps(self.body, indent=2, ensure_ascii=False)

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
        return f"{command}\n{json.dumps(self.body, indent=2)}\nJSON\n"
