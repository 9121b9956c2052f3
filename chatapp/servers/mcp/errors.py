"""The errors that work with a server raises. `failures` makes them from the SDK's."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ServerError(Exception):
    message: str
    detail: str = ""
    did_not_run: bool = False  # a request that was sent got a definite no
    code: int | None = None  # with `data`, of the server's JSON-RPC error
    data: Any = field(default=None, repr=False)
    wait: float = 0  # seconds, by the server's Retry-After
    may_pass: bool = False  # it turned the request away, but may take the next


@dataclass
class SignInNeeded(ServerError):
    message: str = "The server asks for a sign-in or a token."
    challenge: dict[str, str] = field(default_factory=dict)
