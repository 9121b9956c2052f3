"""Two people, or two workers, at one call or at calls that bear on each other."""

from functools import partial
from uuid import UUID

import pytest
from django.utils import timezone

from chatapp import jobs
from chatapp.audit import chain
from chatapp.calls import gate, meters, states
from chatapp.calls.evidence import integrity
from chatapp.calls.models import Call, Preview
from chatapp.lib import locks
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.fakes.provider import Use
from tests.people import LARGE, REFUND, REFUNDS, SMALL, refund_of
from tests.previews.conftest import declare
from tests.races.setting import answerers, approved_call, approver, logged, sender, state_of, waiting_call


def test_two_approvals_at_once_both_count(make_team, race):
    team = make_team(rules=[LARGE])
    _, call = waiting_call(team)
    race(approver(team.finance, call), approver(team.finance_2, call), at="call.vote")
    assert state_of(call) == "approved"


def test_a_double_click_is_one_vote(make_team, race):
    team = make_team(rules=[LARGE])
    _, call = waiting_call(team)
    replies = race(approver(team.finance, call), approver(team.finance, call), at="call.vote")
    assert ([reply.status_code for reply in replies], state_of(call)) == ([200, 409], "pending")


@pytest.mark.parametrize(("verdicts", "state"), [(("approve", "deny"), "approved"), (("deny", "approve"), "denied")])
def test_of_an_approval_and_a_denial_the_later_is_told_that_it_came_too_late(direct, race, verdicts, state):
    _, call = waiting_call(direct)
    votes = [getattr(direct.finance, verdicts[0]), getattr(direct.finance_2, verdicts[1])]
    replies = race(*(partial(vote, call) for vote in votes), at="call.vote")
    assert ([reply.status_code for reply in replies], state_of(call)) == ([200, 409], state)


def test_a_vote_does_not_count_for_an_edit_that_its_voter_has_not_seen(make_team, race):
    team = make_team(rules=[LARGE])
    _, call = waiting_call(team)
    edit = approver(team.finance, call, arguments={**REFUND, "amount": 9000})
    _, late = race(edit, approver(team.finance_2, call, revision=1), at="call.vote")
    assert (late.status_code, state_of(call)) == (409, "pending")


def test_two_senders_send_once(direct, race):
    _, call = approved_call(direct)
    race(sender(direct, call), sender(direct, call), at="call.running")
    assert (state_of(call), direct.ledger.count("refund_order")) == ("succeeded", 1)


def ender(team, way, chat, call):
    path = f"calls/{call['id']}/withdraw" if way == "withdraw" else f"conversations/{chat['id']}/stop"
    return partial(team.support.post, path)


@pytest.mark.parametrize("way", ["withdraw", "stop"])
def test_a_call_that_is_being_withdrawn_is_not_sent(direct, race, way):
    chat, call = approved_call(direct)
    race(ender(direct, way, chat, call), sender(direct, call), at="call.cancelled")
    assert (state_of(call), direct.ledger.calls) == ("cancelled", [])


@pytest.mark.parametrize(("way", "status"), [("withdraw", 409), ("stop", 202)])
def test_a_call_that_is_being_claimed_is_not_shown_as_withdrawn(direct, race, way, status):
    chat, call = approved_call(direct)
    _, reply = race(sender(direct, call), ender(direct, way, chat, call), at="call.running")
    assert (reply.status_code, state_of(call), direct.ledger.count("refund_order")) == (status, "succeeded", 1)
    assert status == 202 or "already sent" in reply.json()["detail"]


def test_calls_of_two_chats_do_not_pass_a_total_together(make_team, race):
    team = make_team(rules=[SMALL, {**REFUNDS, "when": "total.amount > 500"}])
    team.provider.script(Use(refund_of(300)), Use(refund_of(301)))
    team.run(refresh_tools(Server.objects.get()))
    race(*answerers(team, team.support, team.support), at="call.proposed")
    assert {call.arguments["amount"]: call.state for call in Call.objects.all()} == {300: "approved", 301: "pending"}


def test_a_call_is_not_sent_while_an_identical_one_of_someone_else_comes_into_doubt(make_team, race):
    team = make_team(rules=[SMALL])
    team.run(jobs.stop())
    path, body = f"servers/{Server.objects.get().pk}/calls", {"tool": "refund_order", "arguments": REFUND}
    calls = [person.post(path, **body).json() for person in (team.support, team.outsider)]
    team.ledger.drop_next()
    race(*(sender(team, call) for call in calls), at="call.unknown")
    assert ([*map(state_of, calls)], team.ledger.count("refund_order")) == (["unknown", "pending"], 1)


def test_of_two_peoples_calls_whose_previews_make_the_same_read_one_is_claimed(direct, race):
    declare(direct, {"refund_order": {"tool": "get_order", "arguments": {"order_id": "args.order_id"}}})
    direct.run(refresh_tools(server := Server.objects.get()))
    calls = [
        person.post(f"servers/{server.pk}/calls", tool="refund_order", arguments={**REFUND, "amount": amount}).json()
        for amount, person in enumerate((direct.support, direct.outsider), 1)
    ]
    direct.settle()
    direct.run(jobs.stop())
    for call in calls:
        direct.finance.approve(call)
    Preview.objects.update(confirmed_at=timezone.now())

    @locks.transaction()
    def claim(call):
        return gate.claim([gate.load(UUID(call["id"]))])

    assert list(race(*(partial(claim, call) for call in calls), at="call.running")) == [True, False]


CHANGES = {
    "rule.saved": lambda team: team.declare(rules=[{**SMALL, "name": "No refunds", "effect": "deny"}]),
    "tools.stopped": lambda team: team.admin.post("kill-switch", stopped=True),
    "user.saved": lambda team: team.declare(users=[{"username": "finance-1", "groups": []}]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_claim_sees_a_change_of_policy_that_began_before_it(direct, race, change):
    _, call = approved_call(direct)
    race(partial(CHANGES[change], direct), sender(direct, call), at=change)
    assert (state_of(call), direct.ledger.calls) == ("pending" if change == "user.saved" else "blocked", [])


@pytest.mark.parametrize("change", CHANGES)
def test_no_call_is_claimed_under_a_policy_that_has_been_replaced(direct, race, change):
    _, call = approved_call(direct)
    race(sender(direct, call), partial(CHANGES[change], direct), at="call.running")
    assert logged("call.running", change)[-2:] == ["call.running", change]
    assert direct.ledger.count("refund_order") == 1


def test_a_vote_that_lands_while_a_history_is_read_does_not_look_like_an_alteration(direct, race, monkeypatch):
    _, call = waiting_call(direct)
    read = chain.read
    monkeypatch.setattr(chain, "read", lambda rows: race.pause() or read(rows))
    history, _ = race(partial(integrity.history_of, call["id"]), approver(direct.finance, call))
    integrity.check(history)
    assert (history.call.state, state_of(call)) == ("pending", "approved")


CAP = {**SMALL, "name": "Cap", "when": "total.amount > 1000", "effect": "deny", "per": "everyone"}


def refunder(person, amount):
    path = f"servers/{Server.objects.get().pk}/calls"
    return lambda: person.post(path, tool="refund_order", arguments={**REFUND, "amount": amount}).json()


def test_calls_of_two_people_do_not_pass_a_shared_total_together(make_team, race):
    team = make_team(rules=[SMALL, CAP])
    team.run(refresh_tools(Server.objects.get()))
    team.run(jobs.stop())
    calls = race(refunder(team.support, 600), refunder(team.outsider, 601), at="call.proposed")
    assert list(map(state_of, calls)) == ["approved", "blocked"]


def test_a_call_that_ends_while_a_meter_is_made_is_counted_once(make_team, race, monkeypatch):
    team = make_team(rules=[SMALL, CAP])
    team.run(refresh_tools(Server.objects.get()))
    refunder(team.support, 100)()
    team.settle()
    team.run(jobs.stop())
    ending = refunder(team.support, 400)()
    with locks.transaction():
        assert gate.claim([gate.load(UUID(ending["id"]))])
    monkeypatch.setattr(meters, "FEW", 0)

    def end():
        with locks.transaction():
            states.answer(gate.load(UUID(ending["id"])), "succeeded", "", "Refunded")

    race(end, refunder(team.outsider, 300), at="call.succeeded")
    assert [state_of(refunder(team.admin, amount)()) for amount in (201, 200)] == ["blocked", "approved"]
