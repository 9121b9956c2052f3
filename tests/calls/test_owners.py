"""What would ask a service account asks its owners, who count as its calls' requester."""

import random
from contextlib import suppress
from itertools import product

import pytest
from django.contrib.auth.models import Group
from django.http import QueryDict

from chatapp import live
from chatapp.accounts import owners
from chatapp.accounts.actions import delete_group
from chatapp.accounts.models import User
from chatapp.calls import gate
from chatapp.calls.models import Call
from chatapp.calls.notices.calls import _deciders
from chatapp.calls.review import actions, queue
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Forbidden
from chatapp.servers.models import Server
from chatapp.web.live.page import LivePage
from tests.engine.test_questions import ALLOWED, SENT, reply
from tests.fakes.asking import AskingLedger
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, REFUND, REFUNDS, eventually, refund_of

SERVICE = {"username": "nightly", "service": True, "owners": "Platform"}
OWNERS = [{"username": name, "groups": ["Platform"]} for name in ("owner-1", "owner-2")]


def with_service(team):
    team.declare(users=[SERVICE, *OWNERS])
    team.agent, team.owner = new_agent("nightly", "Reconciler"), team.person("owner-1")
    return team


@pytest.fixture
def ledger():
    with AskingLedger(token="store-token-4f9a1c") as server:
        yield server


@pytest.fixture
def team(direct):
    return with_service(direct)


def echo(team, text="Hello"):
    return {"id": str(call_as(team, team.agent, "echo", text=text).pk)}


def refund(team):
    return {"id": str(call_as(team, team.agent, "refund_order", **REFUND).pk)}


def stored(team, call):
    team.settle()
    return Call.objects.get(pk=call["id"])


def put_in(team, username, *groups):
    team.declare(users=[{"username": username, "groups": groups}])


def page(team, username, call):
    return team.browser(username).get(f"/calls/{call['id']}/")


def ids(calls):
    return [call["id"] for call in calls]


def in_doubt(team, call, approver):
    team.ledger.drop_next()
    approver.approve(call)
    assert stored(team, call).state == "unknown"
    return call


def test_a_service_account_cannot_allow_its_own_calls(team):
    team.own_server("nightly", "mine")
    made = [team.person("nightly").post("rules", name=each, server="mine", effect=each) for each in ("allow", "deny")]
    assert [reply.status_code for reply in made] == [403, 201]


def test_the_card_and_the_record_say_that_owners_stand_in(team):
    assert "never the requester&#x27;s owners" in page(team, "owner-1", refund(team)).text
    record = team.browser("admin").get(f"/activity/{echo(team)['id']}/").text
    assert "the say-so of an owner of nightly" in record


def test_with_no_rule_an_owner_is_asked_and_sees_the_result(team):
    call = echo(team)
    assert ids(team.owner.queue()) == [call["id"]]
    assert "one person from Platform" in page(team, "owner-1", call).text
    assert [each.approve(call).status_code for each in (team.finance, team.admin, team.owner)] == [404, 404, 200]
    assert (stored(team, call).state, team.ledger.count("echo")) == ("succeeded", 1)
    assert "Hello" in team.person("owner-2").get(f"calls/{call['id']}")["result"]
    assert ids(team.owner.get("activity")["items"]) == [call["id"]]
    put_in(team, "owner-1")
    assert team.owner.request("GET", f"calls/{call['id']}", None).status_code == 404


def test_reviewers_see_that_it_waits_for_the_owners(team):
    team.declare(rules=[{"name": "Think twice", "effect": "ask"}])
    call = refund(team)
    team.finance.approve(call)
    assert "Waiting for Platform" in page(team, "finance-2", call).text


@pytest.mark.parametrize(("self_approval", "status"), [(False, 403), (True, 200)])
def test_an_owner_in_finance_approves_only_where_the_requester_may(team, self_approval, status):
    team.declare(rules=[{**REFUNDS, "self_approval": self_approval}])
    put_in(team, "finance-1", "Finance", "Platform")
    call = refund(team)
    assert (len(team.finance.queue()), team.finance.approve(call).status_code) == (self_approval, status)
    team.settle()
    assert team.ledger.count("refund_order") == self_approval


@pytest.mark.parametrize("leaves_again", [False, True])
def test_a_reviewer_who_joins_the_owners_loses_their_vote(team, leaves_again):
    team.declare(rules=[LARGE])
    call = refund(team)
    team.finance.approve(call)
    put_in(team, "finance-1", "Finance", "Platform")
    assert "Finance has too few people" in stored(team, call).note
    if leaves_again:
        put_in(team, "finance-1", "Finance")
    team.finance_2.approve(call)
    assert (stored(team, call).state, stored(team, call).decisions.first().discount) == ("pending", "own_call")
    assert team.ledger.calls == []


def test_leaving_the_owners_does_not_turn_an_owners_vote_into_a_reviewers(team):
    team.declare(rules=[{"name": "Think twice", "effect": "ask"}])
    put_in(team, "finance-1", "Finance", "Platform")
    call = refund(team)
    team.finance.approve(call)
    put_in(team, "finance-1", "Finance")
    team.owner.approve(call)
    assert (stored(team, call).state, team.ledger.calls) == ("pending", [])


@pytest.mark.parametrize("change", ["leaves", "returns", "other owners"])
def test_an_owners_vote_stops_counting_when_they_stop_being_one(team, change):
    team.declare(rules=[{"name": "Think twice", "effect": "ask"}])
    call = refund(team)
    team.owner.approve(call)
    if change == "other owners":
        team.declare(users=[{**SERVICE, "owners": "Security"}])
    else:
        put_in(team, "owner-1")
    if change == "returns":
        put_in(team, "owner-1", "Platform")
    team.finance.approve(call)
    assert (stored(team, call).state, stored(team, call).decisions.first().discount) == ("pending", "left_group")
    assert team.ledger.calls == []


def test_a_service_account_decides_nothing_and_is_no_reviewer(team):
    team.declare(rules=[{**LARGE, "approvals": 3, "self_approval": True}])
    put_in(team, "nightly", "Finance", "Platform")
    bot, own, (_, others) = team.person("nightly"), echo(team), team.propose(refund_of(640))
    assert "Finance has too few people" in others["note"]
    assert (bot.queue(), bot.request("GET", f"calls/{others['id']}", None).status_code) == ([], 404)
    for call, approve in product([own, others], [True, False]):
        with pytest.raises(Forbidden, match="service account"):
            actions.decide(stored(team, call), team.agent.user, approve=approve)
    for call in (in_doubt(team, own, team.owner), others):
        Call.objects.filter(pk=call["id"]).update(state="unknown")
        with pytest.raises(Forbidden, match="not yours to settle"):
            actions.settle(stored(team, call), team.agent.user, ran=True)


@pytest.mark.parametrize(("is_deleted", "why"), [(True, "owned nightly was deleted"), (False, "has no active people")])
def test_without_owners_a_call_falls_to_nobody_and_says_why(team, is_deleted, why):
    call = echo(team)
    if is_deleted:
        delete_group(Group.objects.get(name="Platform"), User.objects.get(username="admin"))
    else:
        team.declare(users=[{"username": "owner-1", "groups": []}, {"username": "owner-2", "active": False}])
    assert why in stored(team, call).note
    assert not any(queue.waiting_for(user).exists() for user in User.objects.all())
    assert team.admin.approve(call).status_code == 404
    team.declare(users=[{**SERVICE, "owners": "Finance"}])
    assert (stored(team, call).note, team.finance.approve(call).status_code) == ("", 200)


def test_an_owner_or_the_account_itself_withdraws_a_call(team):
    calls = [refund(team), echo(team)]
    assert team.finance.post(f"calls/{calls[0]['id']}/withdraw").status_code == 403
    assert len(team.browser("owner-1").get("/approvals/?tab=mine").context["rows"]) == 2
    assert "Withdraw" in page(team, "owner-1", calls[0]).text
    team.owner.post(f"calls/{calls[0]['id']}/withdraw")
    actions.withdraw(stored(team, calls[1]), team.agent.user)
    assert [(stored(team, call).state, stored(team, call).moved_by_requester) for call in calls] == [
        ("cancelled", True)
    ] * 2


def test_an_owner_settles_unless_it_has_reviewers_and_admins_only_when_nobody_can(team):
    put_in(team, "finance-2", "Finance", "Platform")
    own, reviewed = in_doubt(team, echo(team), team.owner), in_doubt(team, refund(team), team.finance)
    queues = [ids(each.queue()) for each in (team.owner, team.finance_2, team.finance, team.admin)]
    assert queues == [[own["id"]], [own["id"]], [reviewed["id"]], []]
    put_in(team, "finance-1")
    assert ids(team.admin.queue()) == [reviewed["id"]]
    assert team.owner.post(f"calls/{own['id']}/settle", ran=True).status_code == 200


def test_an_owner_answers_a_servers_question_from_the_queue(team):
    team.declare(rules=[ALLOWED])
    call = {"id": str(call_as(team, team.agent, "ship").pk)}
    shown = team.browser("owner-2").get("/approvals/")
    assert (shown.context["waiting_count"], "Where should it go?" in shown.text) == (1, True)
    question = team.owner.get(f"calls/{call['id']}/question")
    people = [team.person("nightly"), team.owner]
    assert [reply(each, call, question, street="1 Dock Road").status_code for each in people] == [403, 200]
    assert (stored(team, call).state, team.ledger.shipped) == ("succeeded", [SENT])
    assert team.browser("owner-2").get("/approvals/").context["waiting_count"] == 0


def test_an_owner_cancels_a_running_call(team):
    call = {"id": str(call_as(team, team.agent, "export").pk)}
    team.owner.approve(call)
    eventually(lambda: team.owner.get(f"calls/{call['id']}")["progress"])
    assert "Cancel call" in page(team, "owner-2", call).text
    assert team.owner.post(f"calls/{call['id']}/cancel").status_code == 202
    assert stored(team, call).state == "unknown"


def test_an_owners_open_page_hears_of_a_call(team, monkeypatch):
    followed = LivePage(team.browser("owner-1").session.session_key, QueryDict()).admit()
    told, publish = set(), live.publish
    monkeypatch.setattr(
        live, "publish", lambda topic, *rest, **named: [told.add(topic), publish(topic, *rest, **named)]
    )
    refund(team)
    assert told & followed


def test_a_server_where_each_person_signs_in_blocks_the_call_at_once(team):
    echo(team)
    Server.objects.update(per_user=True)
    call = stored(team, echo(team, "Again"))
    assert (call.state, "which a service account cannot do" in call.note) == ("blocked", True)
    assert team.person("nightly").post(f"servers/{call.server_id}/sign-in", token="mine").status_code == 403


@pytest.mark.parametrize("seed", range(3))
def test_as_groups_change_the_queue_the_gate_and_the_notices_agree_on_who_decides(team, seed):
    """Against a model that keeps, for each vote, what its voter has been at every moment since."""
    chance, people = random.Random(seed), list(User.objects.exclude(is_superuser=True))
    finance, platform = Group.objects.get(name="Finance"), Group.objects.get(name="Platform")
    self_approval = bool(seed % 2)
    team.declare(rules=[{**REFUNDS, "approvals": 9, "self_approval": self_approval}, {"name": "Own", "effect": "ask"}])
    pk, votes = refund(team)["id"], {"": set(), "Finance": set()}

    def roles(user):
        groups = set() if user.is_service else set(user.groups.all())
        is_reviewer = finance in groups and (self_approval or platform not in groups)
        return {role for role, holds in {"": platform in groups, "Finance": is_reviewer}.items() if holds}

    for _ in range(25):
        user = chance.choice(people)
        if group := chance.choice([finance, platform, None, None]):
            (user.groups.remove if group in user.groups.all() else user.groups.add)(group)
            for role in votes.keys() - roles(user):
                votes[role].discard(user.pk)
        else:
            with suppress(Conflict, Forbidden):
                actions.decide(Call.objects.get(pk=pk), user, approve=True)
            for role in roles(user):
                votes[role].add(user.pk)
        with locks.transaction():
            gate.review(gate.load(Call.objects.get(pk=pk).pk))
        call = Call.objects.get(pk=pk)
        assert {need.group_name: call.counted_voters[need.pk] for need in call.stored_requirements} == votes
        unmet = {"Finance"} if votes[""] else {"", "Finance"}
        asked = {each for each in people if any(each.pk not in votes[role] for role in roles(each) & unmet)}
        assert {each for each in people if queue.to_decide(each).exists()} == asked == set(_deciders(call))
        assert {each for each in people if queue.some_waiting(each)} == asked
        speakers = {each for each in people if "" in roles(each)}
        assert {each for each in people if owners.speaks_for(each, call.requester)} == speakers
        assert set(owners.speakers_of(call.requester_id)) == speakers
    team.settle()
    assert team.ledger.calls == []
