"""What is known of a connection to a server."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

LARGEST_REPLY = 16_000_000
MOST_LINES = 100_000  # from a local server, for one piece of work. Each is a message, which costs more than its bytes.


@dataclass(frozen=True)
class Ticket:
    """Names a session. One without a protocol version lives only as long as its connection or its program."""

    session_id: str = field(repr=False)
    version: str = ""


@dataclass
class Wire:
    """What happened on the wire. The SDK's errors do not say."""

    status: int = 0  # of the last reply to a request; 0 while one is awaited
    wait: float = 0  # the seconds that it asked us to wait
    url: str = ""  # where the server answered, after any redirect
    html: bool = False
    private: bool = False  # an address was not public
    received: int = 0  # bytes. Over SSE, the replies to all requests come in one stream.
    lines: int = 0  # that a local server wrote
    too_large: bool = False
    cannot_unpack: bool = False
    proxy_problem: str = ""  # in words for the user
    send_by: datetime | None = None  # after this, a tool call may not leave
    too_late: bool = False  # a tool call was held back for that reason
    call_left: bool = False  # a byte of a tool call's message was written
    unsent: bool = False  # the last request found no connection
    on_lost_message: Callable[[], None] = lambda: None
    lost_message: bool = False
    requests: int = 0
    challenge: dict[str, str] | None = None  # the last request was turned away for its credentials
    session_id: str = field(default="", repr=False)  # that the server gave in answer to the handshake
    keeps_session: bool = False  # closing the connection does not end its session
    forgotten: bool = False  # an SSE server no longer takes messages for this connection
    tokens: set[str] = field(default_factory=set, repr=False)  # OAuth can replace one at any time
    complaints: bytes = b""  # the end of a local server's standard error

    def begin(self) -> None:
        """A new piece of work on the same connection."""
        self.status = self.requests = self.received = self.lines = 0
        self.html = self.too_large = self.unsent = self.lost_message = False
        self.too_late = self.call_left = self.forgotten = self.cannot_unpack = False
        self.proxy_problem = ""
        self.challenge = self.send_by = None

    def is_in_time(self) -> bool:
        """Ask just before writing a tool call. This is the wall clock, since no other counts a machine's sleep."""
        if self.send_by and timezone.now() > self.send_by:
            self.too_late = self.unsent = True
        return not self.too_late
