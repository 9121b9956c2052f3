"""Each write is a credit on an order of its own. People note their votes here, and the server notes what it ran."""

import itertools
import secrets
import threading
from dataclasses import dataclass, field

# The amount decides whose approvals a credit needs, in order. Nobody counts twice, though the lead is in both groups.
ALLOWED, SMALL, LARGE, STAGED = 1, 20, 640, 5000
LEADS, FINANCE = ("lead",), ("finance-1", "finance-2", "lead")
NEEDS = {ALLOWED: [], SMALL: [FINANCE], LARGE: [FINANCE, FINANCE], STAGED: [LEADS, FINANCE]}


@dataclass(frozen=True)
class Kind:
    amount: int
    is_previewed: bool = False
    changes: bool = False  # Its preview does, once, between its last approval and its sending.
    is_denied: bool = False


UNPREVIEWED = [Kind(SMALL), Kind(LARGE), Kind(STAGED)]
# Chats take these in turn. The rarer ones come first, so that a short drill has them too.
KINDS = [
    Kind(STAGED, is_previewed=True, changes=True),
    Kind(STAGED, is_denied=True),
    Kind(SMALL, is_previewed=True),
    *UNPREVIEWED,
    Kind(SMALL),
    Kind(SMALL, is_previewed=True, changes=True),
    Kind(LARGE, is_previewed=True, is_denied=True),
    Kind(STAGED, is_previewed=True),
    *[Kind(SMALL)] * 3,
]
APPROVED, DENIED = ([kind for kind in KINDS if kind.is_denied == is_denied] for is_denied in (False, True))


@dataclass(frozen=True)
class Write:
    voucher: str  # which nobody can know but from the answer
    was_approved: bool


@dataclass
class Order:
    number: int
    kind: Kind
    way: str  # "chat direct", "chat hosted" or "agent"
    version: int = 0  # what its preview shows
    votes: list[tuple[str, int]] = field(default_factory=list)  # who sent an approval, and the version that they saw
    reviewed: set[object] = field(default_factory=set)
    writes: list[Write] = field(default_factory=list)
    is_owed: bool = False  # It has had all its approvals, so it must be sent.
    is_held: bool = False  # The server keeps back its answer.
    was_delayed: bool = False
    was_restored: bool = False

    @property
    def tool(self) -> str:
        return "credit_previewed" if self.kind.is_previewed else "credit_order"

    @property
    def arguments(self) -> dict[str, int]:
        return {"order_id": self.number, "amount": self.kind.amount}

    @property
    def is_approved(self) -> bool:
        """As it stands now, by the drill's own count."""
        missing, counted = list(NEEDS[self.kind.amount]), set()
        for voter, version in self.votes:
            if missing and voter in missing[0] and voter not in counted and version == self.version:
                counted.add(voter)
                missing.pop(0)
        return not missing

    def note_vote(self, voter: str, version: int) -> None:
        self.votes.append((voter, version))
        if self.is_approved:
            self.is_owed = True
            if self.kind.changes:
                self.version = 1

    def note_restore(self) -> None:
        """Approvals from before a restore no longer count."""
        self.votes, self.reviewed, self.is_owed, self.was_restored = [], set(), False, True


class Book:
    def __init__(self) -> None:
        self.orders: dict[int, Order] = {}
        self.approved_writes = 0
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def add(self, way: str, kind: Kind) -> Order:
        order = Order(next(self._numbers), kind, way)
        self.orders[order.number] = order
        return order

    def write(self, order: Order) -> Write:
        write = Write(secrets.token_hex(8), order.is_approved)
        with self._lock:
            order.writes.append(write)
            self.approved_writes += write.was_approved and order.kind.amount != ALLOWED
        return write
