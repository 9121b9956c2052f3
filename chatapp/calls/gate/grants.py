"""Approving in advance. A grant stands in for the requester's own say-so, and for nobody else's."""

from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.accounts.owners import speaks_for
from chatapp.audit.actions import record
from chatapp.calls.models import Call, Grant, Requirement
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.prepared import Prepared

_NO_CHAT = UUID(int=0)


def can_grant(call: Call, user: User) -> bool:
    """An owner grants only to a service account's agent. A grant without an agent is for its giver's own calls."""
    is_theirs = speaks_for(user, call.requester) if call.agent_id else call.requester_id == user.pk
    return is_theirs and all(need.is_grantable for need in call.stored_requirements)


def give(call: Call, user: User, scope: str) -> None:
    """For later calls of this call's tool. Runs inside the transaction of the vote."""
    if not can_grant(call, user) or not call.server:
        raise Refused(_("Only a call that needs nothing but your own say-so can be approved in advance."))
    if scope == Grant.Scope.CHAT and call.agent_id:
        raise Refused(_("An agent's call is in no chat. Grant “always”, which covers this agent alone."))
    chat_id = call.run.chat_id if scope == Grant.Scope.CHAT else None
    if scope == Grant.Scope.CHAT and not chat_id:
        return  # No later call is in the same chat as a call by hand.
    tool = call.server.tools.get(name=call.tool)
    which = {"user": user, "tool": tool, "chat_id": chat_id, "agent_id": call.agent_id}
    keys = {need.rule_key for need in call.requirements.all()}
    drop_lapsed(call.requester)
    grant = Grant.objects.filter(**which).first() or Grant(**which, destination=call.destination)
    grant.rule_keys = dict.fromkeys(keys, timezone.now().isoformat()) | grant.rule_keys
    grant.save()
    record("grant.given", grant, user, call=str(call.pk), scope=scope, agent=call.agent_id, rules=sorted(keys))


def _for_tool(server_id: int, tool: str, destination: str) -> QuerySet[Grant]:
    return Grant.objects.filter(
        tool__server=server_id, tool__name=tool, destination=destination, created_at__gt=F("tool__changed_at")
    )


@Prepared
def _given(user_id: int, chat_id: UUID, server_id: int, tool: str, destination: str) -> QuerySet[Grant]:
    in_scope = Q(chat_id=None) | Q(chat_id=chat_id)
    return _for_tool(server_id, tool, destination).filter(in_scope, user=user_id, agent=None)


@Prepared
def _given_to_agent(agent_id: int, server_id: int, tool: str, destination: str) -> QuerySet[Grant]:
    return _for_tool(server_id, tool, destination).filter(agent=agent_id).select_related("user", "agent__user")


def standing_in(call: Call, required: list[Requirement]) -> Grant | None:
    """The grant, if any, that meets one of these requirements."""
    tool = (call.server_id or 0, call.tool, call.destination)
    if call.agent_id:
        given = _given_to_agent(call.agent_id, *tool)
    else:
        given = _given(call.requester_id or 0, call.run.chat_id or _NO_CHAT, *tool)
    grants = [grant for grant in given if not _has_lost_its_account(grant)]
    unmet = [each for each in required if not each.is_met] if not call.is_edited else []
    best = max(grants, key=lambda grant: sum(map(grant.covers, unmet)), default=None)
    return best if best and any(map(best.covers, unmet)) else None


def _has_lost_its_account(grant: Grant) -> bool:
    """Its giver's at Sayso, the service account that they owned, or the one at the server."""
    if grant.user.was_shut_out(since=grant.created_at) or not speaks_for(grant.user, grant.requester):
        return True
    account = grant.tool.server.account_of(grant.requester)
    return bool(account and account.changed_at and account.changed_at >= grant.created_at)


@locks.transaction()
def revoke(grant: Grant, actor: User) -> None:
    locks.requester(grant.requester.pk)
    record("grant.revoked", grant, actor)
    grant.delete()
    jobs.enqueue("review_calls_of", grant.requester.pk)


def drop_lapsed(requester: User | None = None) -> None:
    """Those whose tool or destination has changed. They have no effect already; this keeps them from coming back."""
    grants = Grant.objects.for_calls_of([requester.pk]) if requester else Grant.objects.all()
    for grant in grants.select_related("tool__server", "user", "agent__user"):
        is_moved = grant.destination != grant.tool.server.destination or _has_lost_its_account(grant)
        if grant.created_at <= grant.tool.changed_at or is_moved:
            with locks.transaction():
                locks.requester(grant.requester.pk)
                if Grant.objects.filter(pk=grant.pk).delete()[0]:
                    record("grant.lapsed", grant, user=grant.user_id)
