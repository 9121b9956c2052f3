"""What the scripted model does when it is asked."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.fakes.gate import Gate


@dataclass
class Say:
    """Streams text word by word, or as `chunks`. A callable `text` gets the items that the model sees."""

    text: str | Callable[[list[dict]], str] = ""
    chunks: list[str] | None = None
    delay: float = 0
    hold: Gate | None = None
    incomplete: str = ""  # the reason for which the response is cut off after this text
    goes_on: bool = False  # the model is asked again, in the same response


@dataclass
class Tool:
    """One call. Arguments given as a string are sent as they are, valid JSON or not."""

    server: str
    name: str
    arguments: dict | str = field(default_factory=dict)

    @property
    def arguments_text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments, separators=(",", ":"))


class Use:
    """Asks for tools at once: hosted where the request has that server, otherwise as functions named server__tool."""

    def __init__(self, *tools, say=""):
        self.tools = tools
        self.say = say


@dataclass
class Raw:
    """Streams exactly these events (dicts or bytes), or these bytes. As a request's first step, nothing else runs."""

    events: list[dict | bytes] | bytes


@dataclass
class Cut:
    """Streams the text and ends with no terminal event."""

    text: str = ""
