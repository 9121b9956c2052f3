"""What a rule can know about a call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

RECENT_STATES = ("approved", "running", "needs_input", "unknown", "succeeded", "failed")


@dataclass(frozen=True)
class Earlier:
    """One of the requester's calls that went through in the last 24 hours."""

    endpoint: str
    server: str
    tool: str
    arguments: dict[str, Any]
    state: str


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
    recent: Callable[[], list[Earlier]] = list
