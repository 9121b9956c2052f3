import pytest

from chatapp.accounts.tokens import revoke_token
from chatapp.calls.by_hand import run_by_hand
from tests.calls.test_owners import put_in, with_service
from tests.fakes.provider import Use
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, declaration, refund, refund_of, states


def granted(team, scope):
    chat, call = team.propose(refund_of(1))
    assert team.support.approve(call, grant=scope).status_code == 200
    return team.support.wait(chat)


def again(team, chat, tool):
    team.provider.script(Use(tool))
    return team.support.say(chat, "Again")["calls"][-1]


def test_a_grant_for_a_chat_covers_that_chat_only(make_team, mode):
    team = make_team(mode, rules=[LARGE])
    chat = granted(team, "chat")
    call = again(team, chat, refund_of(2))
    assert (call["state"], team.propose(refund_of(3))[1]["state"]) == ("succeeded", "pending")
    assert [grant["conversation"] for grant in team.support.get("grants")["items"]] == [chat["id"]]


def test_always_covers_every_chat_of_that_person_until_it_is_revoked(make_team):
    team = make_team(rules=[])
    granted(team, "always")
    assert team.propose(refund_of(2))[1]["state"] == "succeeded"
    team.provider.script(Use(refund_of(2)))
    assert states(team.outsider.ask()) == ["pending"]
    [grant] = team.support.get("grants")["items"]
    replies = [person.request("DELETE", f"grants/{grant['id']}", None) for person in (team.outsider, team.support)]
    assert [reply.status_code for reply in replies] == [404, 204]
    assert team.propose(refund_of(3))[1]["state"] == "pending"


def test_a_grant_never_stands_in_for_reviewers(make_team):
    team = make_team(rules=[LARGE])
    granted(team, "always")
    _, call = team.propose(refund)
    assert (call["state"], team.finance.approve(call, grant="always").status_code) == ("pending", 422)
    assert team.finance.get("grants")["items"] == []


def test_a_rule_that_was_not_on_the_card_asks_again(make_team):
    team = make_team(rules=[{"name": "Think twice", "when": "args.amount > 100", "effect": "ask"}])
    chat = granted(team, "always")
    call = again(team, chat, refund_of(200))
    assert call["state"] == "pending"
    team.support.approve(call, grant="always")
    team.settle()
    assert [again(team, chat, refund_of(amount))["state"] for amount in (2, 300)] == ["succeeded"] * 2


def test_calls_that_were_already_waiting_go_on_waiting(make_team):
    team = make_team(rules=[])
    earlier, _ = team.propose(refund_of(5))
    granted(team, "always")
    assert states(team.support.wait(earlier)) == ["pending"]


def test_a_call_that_may_already_have_run_asks_whatever_grants_exist(make_team):
    team = make_team(rules=[])
    granted(team, "always")
    team.ledger.drop_next()
    assert [team.propose(refund_of(2))[1]["state"] for _ in range(2)] == ["unknown", "pending"]


def test_a_grant_lapses_with_its_destination_and_does_not_come_back(make_team):
    team = make_team(rules=[])
    granted(team, "always")
    [store] = declaration(team.provider, team.ledger)["servers"]
    team.declare(servers=[{**store, "mode": "auto"}])
    team.declare(servers=[store])
    assert (team.support.get("grants")["items"], team.propose(refund_of(2))[1]["state"]) == ([], "pending")


def test_widening_a_grant_does_not_reach_back_to_a_call_that_waits(make_team):
    team = make_team(rules=[{"name": "Think twice", "when": "args.amount > 100", "effect": "ask"}])
    granted(team, "always")
    (large, _), (_, small) = team.propose(refund_of(9000)), team.propose(refund_of(101))
    team.support.approve(small, grant="always")
    assert states(team.support.wait(large)) == ["pending"]


def test_a_grant_does_not_send_a_waiting_call_whose_reviewers_rule_is_deleted(make_team):
    team = make_team(rules=[LARGE])
    granted(team, "always")
    chat, _ = team.propose(refund)
    team.admin.request("DELETE", f"rules/{team.admin.get('rules')['items'][0]['id']}", None)
    assert (states(team.support.wait(chat)), len(team.support.queue())) == (["pending"], 1)


def agents_refund(team, agent, amount):
    return call_as(team, agent, "refund_order", order_id=1042, amount=amount)


def test_a_grant_from_a_chat_covers_no_agent(make_team):
    team = make_team(rules=[])
    granted(team, "always")
    assert agents_refund(team, new_agent(), 2).state == "pending"
    assert [grant["agent"] for grant in team.support.get("grants")["items"]] == [None]


def test_an_agents_grant_covers_that_agent_alone(make_team):
    team = make_team(rules=[])
    agent, namesake = new_agent(), new_agent()
    call = {"id": agents_refund(team, agent, 1).pk}
    assert [team.support.approve(call, grant=scope).status_code for scope in ("chat", "always")] == [422, 200]
    later = agents_refund(team, agent, 2)
    assert (later.state, later.basis.keys() >= {"grant"}) == ("succeeded", True)
    by_hand = run_by_hand(agent.user, later.server, "refund_order", {"order_id": 1042, "amount": 3})
    assert {by_hand.state, agents_refund(team, namesake, 4).state, team.propose(refund_of(5))[1]["state"]} == {
        "pending"
    }
    assert [grant["agent"] for grant in team.support.get("grants")["items"]] == ["Claude Code"]
    assert "Claude Code" in team.browser("support").get("/rules/").text
    revoke_token(agent, agent.user)
    assert (team.support.get("grants")["items"], team.ledger.count("refund_order")) == ([], 2)


@pytest.mark.parametrize("end", ["another owner revokes it", "its giver leaves and returns"])
def test_an_owners_grant_is_for_all_owners_to_see_and_lasts_while_they_own_the_account(make_team, end):
    team = with_service(make_team(rules=[]))
    team.owner.approve({"id": agents_refund(team, team.agent, 1).pk}, grant="always")
    assert agents_refund(team, team.agent, 2).state == "succeeded"
    [grant] = team.person("owner-2").get("grants")["items"]
    assert (grant["agent"], grant["requester"], grant["given_by"]) == ("Reconciler", "nightly", "owner-1")
    assert team.person("nightly").request("DELETE", f"grants/{grant['id']}", None).status_code == 404
    if end == "another owner revokes it":
        browser = team.browser("owner-2")
        assert "Reconciler" in browser.get("/rules/").text
        browser.post(f"/grants/{grant['id']}/revoke/")
    else:
        put_in(team, "owner-1")
        put_in(team, "owner-1", "Platform")
    assert (agents_refund(team, team.agent, 3).state, team.ledger.count("refund_order")) == ("pending", 2)
