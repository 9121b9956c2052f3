"""How many approvals a call has and needs, as people count them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from chatapp.calls.models import Requirement


@dataclass(frozen=True)
class Tally:
    group_name: str  # empty for the requester
    needed: int
    missing: int

    @property
    def given(self) -> int:
        return self.needed - self.missing


def by_group(requirements: Iterable[Requirement]) -> list[Tally]:
    """One vote counts for every rule that names the voter's group, so rules of one group do not add up."""
    grouped: dict[str, list[Requirement]] = defaultdict(list)
    for need in requirements:
        grouped[need.group_name].append(need)
    return [
        Tally(name, max(need.approvals for need in needs), max(0, *(need.approvals - need.received for need in needs)))
        for name, needs in grouped.items()
    ]
