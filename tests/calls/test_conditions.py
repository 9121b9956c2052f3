"""Rules with conditions, and several people, through the whole product."""

from datetime import timedelta

from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from tests.fakes.provider import Say, Tool, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, READS, SMALL, lookup, refund, refund_of, states

SPLIT = {**LARGE, "name": "Over 500 a day", "when": "total.amount > 500", "approvals": 1}


def test_a_large_refund_needs_two_different_reviewers_and_a_small_one_the_requester(make_team, mode):
    team = make_team(mode, rules=[LARGE])
    team.provider.script(Use(refund_of(40), refund))
    chat = team.support.ask()
    small, large = chat["calls"]
    assert [each["id"] for each in team.support.queue()] == [small["id"]]
    team.support.approve(small)
    replies = [person.approve(large) for person in (team.support, team.admin, team.finance, team.finance)]
    assert [reply.status_code for reply in replies] == [403, 404, 200, 409]
    assert (states(team.support.wait(chat))[1], team.finance.queue()) == ("pending", [])
    team.finance_2.approve(large)
    assert states(team.support.wait(chat)) == ["succeeded", "succeeded"]
    assert [arguments["amount"] for _, arguments in team.ledger.calls] == [40, 640]


def test_one_denial_ends_it(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    team.finance_2.deny(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["denied"], [])


def test_each_matching_rule_must_be_met(make_team):
    legal = {"name": "Legal", "tool": "refund_*", "effect": "ask", "reviewers": "Legal"}
    team = make_team(rules=[{**LARGE, "approvals": 1}, legal])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    # A vote does not grow with its voter's groups, but they may vote again for the new one.
    User.objects.get(username="finance-1").groups.add(Group.objects.get(name="Legal"))
    team.declare()
    assert states(team.support.wait(chat)) == ["pending"]
    assert team.finance.approve(team.finance.queue()[0]).status_code == 200
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_someone_who_votes_again_for_another_group_still_counts_once_for_the_first(make_team):
    legal = {"name": "Legal", "tool": "refund_*", "effect": "ask", "reviewers": "Legal"}
    team = make_team(rules=[LARGE, legal])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    User.objects.get(username="finance-1").groups.add(Group.objects.get(name="Legal"))
    assert team.finance.approve(call).status_code == 200
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])
    team.finance_2.approve(call)
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_self_approval_lets_a_reviewer_count_for_their_own_call(make_team):
    team = make_team(rules=[{**LARGE, "self_approval": True}])
    team.provider.script(Use(refund))
    chat = team.finance.ask()
    team.finance.approve(chat["calls"][0])
    assert states(team.finance.wait(chat)) == ["pending"]
    team.finance_2.approve(chat["calls"][0])
    assert states(team.finance.wait(chat)) == ["succeeded"]


def test_a_required_note_is_required_also_of_those_who_voted_before_it_was(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    team.declare(rules=[{**LARGE, "require_note": True}])
    refused = team.finance_2.approve(call, reason="  ")
    assert (refused.status_code, "needs a note" in refused.json()["detail"]) == (422, True)
    team.finance_2.approve(call, reason="Photo checked")
    assert states(team.support.wait(chat)) == ["pending"]
    team.finance.approve(call, reason="Me too")
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_a_refund_split_across_parallel_calls_is_caught_at_the_call_that_passes_the_limit(make_team, mode):
    team = make_team(mode, rules=[SMALL, SPLIT])
    team.provider.script(Use(refund_of(300), refund_of(299), refund_of(100)))
    chat = team.support.ask()
    assert [call["arguments"]["amount"] for call in team.finance.queue()] == [299]
    team.finance.approve(chat["calls"][1])
    assert states(team.support.wait(chat)) == ["succeeded"] * 3


def test_a_refund_split_across_chats_is_caught_even_if_the_first_chat_is_deleted(make_team, clock):
    team = make_team(rules=[SMALL, SPLIT])
    first, _ = team.propose(refund_of(300))
    team.support.request("DELETE", f"conversations/{first['id']}", None)
    assert team.propose(refund_of(301))[1]["state"] == "pending"
    team.provider.script(Use(refund_of(302)))
    assert states(team.outsider.ask()) == ["succeeded"]
    clock.shift(timedelta(hours=25))
    assert team.propose(refund_of(303))[1]["state"] == "succeeded"


def test_approving_one_half_sends_the_other_half_to_the_reviewers(make_team):
    team = make_team(rules=[SPLIT])
    (_, first), (chat, second) = team.propose(refund_of(300)), team.propose(refund_of(301))
    team.support.approve(first)
    team.settle()
    assert (team.support.queue(), team.support.approve(second).status_code) == ([], 403)
    assert (states(team.support.look(chat)), len(team.finance.queue())) == (["pending"], 1)


def test_a_condition_can_ask_once_the_chat_has_used_a_tool(make_team):
    tainted = {"name": "After a read", "tool": "refund_*", "when": '"store/get_order" in chat.tools', "effect": "ask"}
    team = make_team(rules=[READS, SMALL, tainted])
    team.provider.script(Use(refund_of(1)), Use(lookup), Say("Read."), Use(refund_of(2)))
    assert states(team.support.say(team.support.ask(), "Again")) == ["succeeded", "succeeded", "pending"]
    assert team.propose(refund_of(3))[1]["state"] == "succeeded"


def test_a_condition_knows_the_requester_and_their_groups(make_team):
    when = '"Finance" in requester.groups && requester.name != "finance-2"'
    team = make_team(rules=[{**SMALL, "when": when}])
    team.provider.script(*[Use(refund), Say("Done.")], Use(refund), Use(refund))
    outcomes = [states(person.ask()) for person in (team.finance, team.finance_2, team.support)]
    assert outcomes == [["succeeded"], ["pending"], ["pending"]]


def test_a_condition_that_cannot_be_checked_counts_against_the_call_and_the_card_says_why(make_team):
    echo = {"server": "store", "tool": "echo", "when": "args.text > 500"}
    team = make_team()
    for effect, state, words in (("allow", "pending", "does not apply"), ("deny", "blocked", "applies")):
        team.declare(rules=[{"name": "Odd", **echo, "effect": effect}])
        team.settle()
        _, call = team.propose(Tool("store", "echo", {"text": "640"}))
        assert call["state"] == state
        assert f"“Odd” {words}, because its condition could not be checked: “>” does not work on text" in call["note"]


def test_the_card_says_when_too_few_people_may_approve(make_team):
    team = make_team(rules=[LARGE])
    team.provider.script(Use(refund))
    assert "Finance has too few people who may approve it" in team.finance.ask()["calls"][0]["note"]


def by_hand(team, tool, **arguments):
    [store] = team.support.get("servers")["items"]
    call = team.support.post(f"servers/{store['id']}/calls", tool=tool, arguments=arguments).json()
    team.settle()
    return team.support.get(f"calls/{call['id']}")


def test_rules_tell_the_origins_and_the_agents_apart(make_team):
    typed = {"name": "Not by hand", "when": 'origin == "hand"', "effect": "deny"}
    named = {"name": "Not the script", "when": 'agent == "Script"', "effect": "deny"}
    team = make_team("direct", rules=[{**READS, "when": 'origin == "agent"'}, typed, named])
    assert team.propose(lookup)[1]["state"] == "pending"
    assert by_hand(team, "get_order", order_id=2)["state"] == "blocked"
    assert call_as(team, new_agent(name="Script"), "get_order", order_id=3).state == "blocked"
    assert call_as(team, new_agent(), "get_order", order_id=4).state == "succeeded"
    assert team.ledger.calls == [("get_order", {"order_id": 4})]


def test_a_rule_about_the_chat_holds_an_agents_call_and_says_why_unless_it_is_for_chats(make_team):
    rule = {**LARGE, "name": "After the web", "tool": "get_order", "when": '"web_search" in chat.tools'}
    team, agent = make_team("direct", rules=[READS, rule]), new_agent()
    held = call_as(team, agent, "get_order", order_id=1)
    assert (held.state, team.ledger.calls) == ("pending", [])
    page = team.browser("finance-1").get(held.get_absolute_url()).text
    assert "could not be checked: an agent has no chat here, and Sayso cannot know what it has read." in page

    team.declare(rules=[{**rule, "when": f'origin == "chat" && {rule["when"]}'}])
    assert call_as(team, agent, "get_order", order_id=2).state == "succeeded"
    assert team.ledger.calls == [("get_order", {"order_id": 2})]


def test_totals_count_a_persons_calls_of_every_origin(make_team):
    team = make_team("direct", rules=[SMALL, SPLIT])
    team.propose(refund_of(150), Say("Done."))
    by_hand(team, "refund_order", order_id=2, amount=150)
    call_as(team, new_agent(), "refund_order", order_id=3, amount=150)
    call_as(team, new_agent("outsider"), "refund_order", order_id=4, amount=400)
    assert call_as(team, new_agent(name="Another"), "refund_order", order_id=5, amount=60).state == "pending"
    assert team.propose(refund_of(60))[1]["state"] == "pending"
    assert [arguments["amount"] for _, arguments in team.ledger.calls] == [150, 150, 150, 400]
