"""Marking the calls that will not find what earlier calls left in their server's session.

Such a call is still sent, in a new session: its approval must not be lost, and most sessions hold nothing.
"""

from chatapp.calls import states
from chatapp.calls.models import Call, Run
from chatapp.lib import locks
from chatapp.policy.models import Rule
from chatapp.servers import kept_sessions
from chatapp.servers.kept_sessions import Place
from chatapp.servers.models import KeptSession


def place_of(call: Call) -> Place:
    """A chat's calls share a session. So do an agent's, and those that a person makes by hand."""
    assert call.requester_id and call.server_id
    key = f"agent {call.agent_id}" if call.agent_id else str(call.run.chat_id or call.run.kind)
    return Place(key, call.requester_id, call.server_id)


def is_known_lost(call: Call) -> bool:
    """For a call that has just been proposed, so that its reviewers know before they decide."""
    if call.hosted or not call.server or not call.server.keeps_session:
        return False
    return kept_sessions.has_ended(place_of(call))


def only_reads(call: Call) -> bool:
    """Whether a recipe allows it, so that it leaves nothing in its session.

    A server's own `readOnlyHint` does not show that: a tool can open a page and still be said to only read.
    """
    from chatapp.policy.recipes.plans import recipe_of  # Recipes load the SDK, which most commands do not need.

    allowing = [rule["id"] for rule in call.basis.get("rules", []) if rule["effect"] == Rule.Effect.ALLOW]
    return any(map(recipe_of, Rule.objects.filter(pk__in=allowing)))


@locks.transaction()
def mark(call: Call) -> None:
    locks.requester(call.requester_id)
    if Call.objects.filter(pk=call.pk, state__in=Call.OPEN, session_was_lost=False).update(session_was_lost=True):
        states.announce(call)


def mark_waiting(place: Place) -> None:
    waiting = Call.objects.unsent().filter(requester=place.user_id, server=place.server_id, hosted=False)
    for call in waiting.select_related("run"):
        if place_of(call) == place:
            mark(call)
    if place.key == Run.Kind.HAND:  # No model goes on believing in what that session held.
        kept_sessions.forget(KeptSession.objects.filter(**place._asdict(), holder=""))
