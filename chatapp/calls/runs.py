"""What each kind of run adds to the gate. A package above this one registers its kind when Sayso starts."""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar
from uuid import UUID

from django.db.models import Q, QuerySet

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Run
from chatapp.lib.prepared import Prepared
from chatapp.servers.mcp.results import Answer
from chatapp.servers.models import Server


@dataclass(frozen=True)
class Origin:
    """All that a reviewer may see of what led to a run."""

    text: str
    file_names: list[str]
    url: str  # for its requester alone


@dataclass(frozen=True)
class StoryTurn:
    """More of what led to a call. A reviewer sees it only if the requester shows it: see `review.story`."""

    id: UUID
    message: str
    answer: str
    file_names: list[str]
    is_own: bool = False  # It is the call's turn, whose message and files are in its `Origin`.


class Caller:
    """Whoever proposes one run's calls, and waits for their answers. By default it adds nothing to the gate."""

    kept: ClassVar[Q] = Q()  # Selects those of its calls that wait on while their requester does something else.

    def __init__(self, run: Run) -> None:
        self.run = run

    # What the gate asks when it judges a call. A reason is empty if there is none.

    def why_withdrawn(self) -> str:
        """Why none of the run's calls is wanted any more."""
        return ""

    def offers(self, server: Server) -> bool:
        return bool(self.run.requester_id and _usable(self.run.requester_id, server.pk))

    def hosts(self, server: Server) -> bool:
        """Whether a provider, and not Sayso, would now connect to this server."""
        return False

    def why_blocked(self, call: Call) -> str:
        return ""

    def why_asked(self, call: Call) -> str:
        """Why the call needs a person, whatever allows it."""
        return ""

    def provider_tools_before(self, call: Call) -> list[str]:
        return []

    # What a result, a reviewer and a notice need to know.

    def secrets(self) -> list[str]:
        """Those to remove from a result, besides its own server's."""
        return []

    def origin(self) -> Origin | None:
        return None

    def story_of(self, call: Call, only: Container[UUID] | None = None) -> list[StoryTurn]:
        """The turns that can be shown, oldest first."""
        return []

    def is_at_rest(self) -> bool:
        """Whether it has stopped working towards sending the calls that are approved."""
        return False

    def was_left_by_requester(self, call: Call) -> bool:
        """Whether a call was withdrawn because of something that its requester did elsewhere."""
        return False

    # What the gate tells it.

    def follow_calls(self) -> None:
        """Go on, wait or end, now that one of its calls or waits has changed."""
        raise NotImplementedError

    def take_up_again(self, call: Call) -> bool:
        """Wait once more for an unknown call that was not sent after all. False if its requester has moved on."""
        return False

    def redraw(self) -> None:
        """Have the open pages that show the run show it anew."""
        raise NotImplementedError

    def keep_answer(self, call: Call, answer: Answer, files: dict[int, str]) -> None:
        """The server's answer, block by block. `files` has the id of each `ResultFile`, by `id` of its file."""

    def pass_on_question(self) -> None:
        """A reviewer has written a comment on one of its calls."""

    def add_notice(self, notice: str) -> None:
        pass

    def note_listing(self, label: str, began: datetime, ended: datetime) -> None:
        """The run waited for this long for a server to list its tools."""


@Prepared
def _usable(user_id: int, server_id: int) -> QuerySet[Server, int]:
    return Server.objects.usable_by(user_id).filter(pk=server_id).values_list("pk", flat=True)


CALLERS: dict[str, type[Caller]] = {}


def kept() -> Q:
    """Selects the kept calls of every kind of run."""
    return Q(*(caller.kept for caller in CALLERS.values() if caller.kept), _connector=Q.OR)


def close_runs_of(instance: User, **_signal: object) -> None:
    """Nobody waits for the calls of an account that is being deleted."""
    Run.objects.filter(requester=instance, is_open=True).update(is_open=False)


def caller_of(run: Run) -> Caller:
    return CALLERS[run.kind](run)
