"""What is known of a connection to a server. Unlike `network`, this loads no HTTP library."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

LARGEST_REPLY = 16_000_000


@dataclass
class Wire:
    """What happened on the wire. The SDK's errors do not say."""

    status: int = 0  # of the last reply to a request; 0 while one is awaited
    wait: float = 0  # the seconds that it asked us to wait
    url: str = ""  # where the server answered, after any redirect
    html: bool = False
    private: bool = False  # an address was not public
    received: int = 0  # bytes. Over SSE, the replies to all requests come in one stream.
    too_large: bool = False
    unsent: bool = False  # the last request found no connection
    on_lost_message: Callable[[], None] = lambda: None
    lost_message: bool = False
    requests: int = 0
    challenge: dict[str, str] | None = None  # the last request was turned away for its credentials
    has_session: bool = False
    tokens: set[str] = field(default_factory=set, repr=False)  # OAuth can replace one at any time
    complaints: str = ""  # the end of a local server's standard error

    def begin(self) -> None:
        """A new piece of work on the same connection."""
        self.status = self.requests = self.received = 0
        self.html = self.too_large = self.unsent = self.lost_message = False
        self.challenge = None

    def keep_complaints(self, file: IO[str]) -> None:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 100_000))
        self.complaints = file.read()
