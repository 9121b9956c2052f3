"""What a rule can know about a call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Protocol

from django.utils import timezone

from chatapp.policy.totals import Scope, Sums

RECENT_STATES = ("approved", "running", "needs_input", "unknown", "succeeded", "failed")
ORIGINS = ("chat", "hand", "agent")


@dataclass(frozen=True)
class Earlier:
    """A call that went through before the one that is judged."""

    server: str
    tool: str
    arguments: dict[str, Any]
    declared: dict[str, Any]  # the same, without the names that its tool does not declare
    state: str

    def reading(self, only_declared: bool) -> dict[str, Any]:
        return self.declared if only_declared else self.arguments


class History(Protocol):
    """The calls before the one that is judged."""

    def recent(self, window: timedelta) -> list[Earlier]:
        """Its requester's, of any tool."""

    def sums(self, scope: Scope, key: str, only_declared: bool) -> Sums:
        """Of the same tool at the same address, for a key that `Scope.key_of` gave."""


class NoHistory:
    def recent(self, window: timedelta) -> list[Earlier]:
        return []

    def sums(self, scope: Scope, key: str, only_declared: bool) -> Sums:
        return Sums()


@dataclass(frozen=True)
class Facts:
    server_id: int | None
    endpoints: frozenset[str]
    tool: str
    server: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    requester: str = ""
    # These cost a query, so they are fetched only for a condition that names them.
    groups: Callable[[], list[str]] = list
    used: Callable[[], list[tuple[str, str]]] = list  # the server and tool of each call that this chat has sent
    hosted_tools: Callable[[], list[str]] = list  # those that the provider has run in this chat
    history: History = field(default_factory=NoHistory)
    only_declared: bool = False  # this version, and each earlier call, is read without undeclared names
    origin: str = "chat"
    agent: str = ""  # its name, which its owner chose
    now: datetime = field(default_factory=timezone.now)  # when it was proposed
    later: datetime | None = None  # when it is judged again
    is_sending: bool = False  # it is judged in order to be sent
