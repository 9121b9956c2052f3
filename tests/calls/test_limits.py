"""Rules that count beyond one person, or beyond one day."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from bench.scale.repeats import repeat
from chatapp.calls import limits, meters, rechecks
from chatapp.calls.models import Call, Meter, Subtotal
from chatapp.policy.totals import Sums
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Use
from tests.gateway.agents import call_as, new_agent
from tests.people import PASSWORD, REFUNDS, SMALL, refund_of, states

CAP = {**SMALL, "name": "Cap", "when": "total.amount > 1000", "effect": "deny", "per": "everyone"}
OVER = {**REFUNDS, "name": "Over 1,000", "when": "total.amount > 1000", "per": "everyone"}


@pytest.fixture(params=["few calls", "metered"])
def either_way(request, monkeypatch):
    if request.param == "metered":
        monkeypatch.setattr(meters, "FEW", 0)


def listed(team):
    team.run(refresh_tools(Server.objects.get()))
    return team


def by_hand(team, person, amount, order_id=1042):
    path = f"servers/{Server.objects.get(label='store').pk}/calls"
    call = person.post(path, tool="refund_order", arguments={"order_id": order_id, "amount": amount}).json()
    team.settle()
    return person.get(f"calls/{call['id']}")


def refunded(team):
    return sum(arguments["amount"] for _, arguments in team.ledger.calls)


def test_thirty_parallel_refunds_by_six_people_never_pass_a_company_wide_cap(make_team, either_way):
    team = listed(make_team(rules=[SMALL, CAP]))
    team.declare(users=[{"username": f"clerk-{number}", "password": PASSWORD} for number in range(6)])
    clerks, path = [team.person(f"clerk-{number}") for number in range(6)], f"servers/{Server.objects.get().pk}/calls"

    def refund(number):
        try:
            return clerks[number % 6].post(path, tool="refund_order", arguments={"order_id": number, "amount": 120})
        finally:
            connection.close()

    with ThreadPoolExecutor(30) as threads:
        assert {reply.status_code for reply in threads.map(refund, range(30))} == {201}
    team.settle()
    assert refunded(team) == 960
    assert sorted(Call.objects.values_list("state", flat=True)) == 22 * ["blocked"] + 8 * ["succeeded"]


def test_a_cap_counts_chats_hands_and_agents_and_is_checked_again_at_each_approval(make_team, mode, either_way):
    team = listed(make_team(mode, rules=[REFUNDS, CAP]))
    chat, first = team.propose(refund_of(600))
    team.provider.script(Use(refund_of(601)))
    other = team.outsider.ask()
    team.finance.approve(first)
    assert states(team.support.wait(chat)) == ["succeeded"]
    assert (states(team.outsider.wait(other)), team.finance.queue()) == (["blocked"], [])
    assert by_hand(team, team.admin, 401)["state"] == "blocked"
    assert call_as(team, new_agent("outsider"), "refund_order", order_id=1, amount=401).state == "blocked"
    assert refunded(team) == 600


def test_a_total_for_each_order_takes_a_number_and_its_text_for_one_order(make_team, either_way):
    async def refund_order(amount: float, order_id: int | str | None = None) -> str:
        return "Refunded"

    team = make_team(rules=[SMALL, {**CAP, "per": "args.order_id"}])
    team.ledger.remove_tool("refund_order")
    team.ledger.add_tool(refund_order)
    listed(team)
    assert by_hand(team, team.support, 600, 1042)["state"] == "succeeded"
    assert by_hand(team, team.outsider, 600, 1043)["state"] == "succeeded"
    assert [by_hand(team, team.outsider, 600, same)["state"] for same in (1042, "1042", " 01042.0")] == 3 * ["blocked"]
    without = by_hand(team, team.support, 1, None)
    assert (without["state"], "counts calls by args.order_id, which is missing" in without["note"]) == ("blocked", True)
    assert refunded(team) == 1200


def test_calls_leave_the_window_one_by_one(make_team, clock, either_way):
    team = listed(make_team(rules=[SMALL, {**CAP, "window": "7d"}]))
    seen = []
    for days, amount in ((0, 600), (3, 400), (3, 1), (2, 601), (0, 600), (1, 1), (2, 400)):
        clock.shift(timedelta(days=days))
        seen.append(by_hand(team, team.support, amount)["state"] == "succeeded")
    assert seen == [True, True, False, False, True, False, True]


def test_a_refund_that_failed_makes_room_again(make_team, either_way):
    team = listed(make_team(rules=[SMALL, CAP]))
    by_hand(team, team.support, 100)
    team.ledger.drop_next()
    unknown = by_hand(team, team.support, 800)
    assert by_hand(team, team.outsider, 700)["state"] == "blocked"
    team.support.post(f"calls/{unknown['id']}/settle", ran=False)
    assert by_hand(team, team.outsider, 700)["state"] == "succeeded"


def test_only_reviewers_see_a_total_of_everyone_and_it_keeps_up(make_team):
    team = listed(make_team(rules=[SMALL, OVER, {**OVER, "name": "Asks you", "reviewers": "", "when": "count > 1"}]))
    by_hand(team, team.outsider, 937)
    first, second = by_hand(team, team.support, 100), by_hand(team, team.admin, 200.5)

    def page(username, call):
        return team.browser(username).get(f"/calls/{call['id']}/", follow=True).content.decode()

    assert "this made 2 such calls by anyone in 24 h. The total amount was 1,037." in page("finance-1", first)
    assert "refund_order" in page("support", first)
    assert "data-totals" not in page("support", first)
    assert "1037" not in str(team.support.get(f"calls/{first['id']}"))
    team.finance.approve(second)
    team.admin.approve(second)
    team.settle()
    assert "The total amount was 1,237.5." in page("finance-1", first)


def test_a_requester_sees_their_own_total(make_team):
    team = listed(make_team(rules=[{**OVER, "per": "requester"}]))
    chat, _ = team.propose(refund_of(1200))
    page = team.browser("support").get(f"/chats/{chat['id']}/").content.decode()
    assert "this was the only such call by support in 24 h. The total amount was 1,200." in page


def test_recent_has_no_answer_beyond_the_requester(make_team):
    team = listed(make_team(rules=[{**SMALL, "per": "everyone", "when": "size(recent) == 0"}]))
    call = by_hand(team, team.support, 1)
    assert (call["state"], "recent holds only the requester's calls" in call["note"]) == ("pending", True)


def test_a_meter_outlasts_a_change_of_its_rule_but_not_the_rule(make_team, monkeypatch):
    monkeypatch.setattr(meters, "FEW", 0)
    team = listed(make_team(rules=[SMALL, CAP]))
    by_hand(team, team.support, 300)
    by_hand(team, team.support, 301)
    meter = Meter.objects.get()
    team.declare(rules=[{**CAP, "message": "Ask Finance."}])
    assert Meter.objects.get() == meter
    team.declare(rules=[{**CAP, "enabled": False}])
    assert (by_hand(team, team.support, 302)["state"], Meter.objects.count()) == ("succeeded", 0)
    team.declare(rules=[{**CAP, "enabled": True}])
    assert [by_hand(team, team.support, amount)["state"] for amount in (98, 97)] == ["blocked", "succeeded"]


def test_trying_on_the_past_gives_each_call_its_own_time_and_total(make_team, clock):
    team = listed(make_team(rules=[SMALL]))
    for hours, person in ((0, team.support), (1, team.outsider), (30, team.support), (1, team.outsider)):
        clock.shift(timedelta(hours=hours))
        last = by_hand(team, person, 600 + hours)

    def blocked(**draft):
        found = team.admin.post("rules/try", **{**CAP, **draft}).json()["calls"]
        return [call["arguments"]["amount"] for call in found]

    assert (blocked(), blocked(per="requester"), blocked(window="2d")) == ([601, 601], [], [601, 630, 601])
    assert blocked(when=f'now > timestamp("{last["created_at"]}") - duration("2h")') == [601, 630]


@pytest.mark.parametrize("per", ["requester", "everyone"])
def test_a_new_rule_on_a_busy_tool_is_added_up_before_a_call_needs_it(make_team, monkeypatch, per):
    monkeypatch.setattr(limits, "MANY", 100)
    team = listed(make_team(rules=[SMALL]))
    repeat(Call.objects.get(pk=by_hand(team, team.support, 2)["id"]), 199)
    team.declare(rules=[{**CAP, "per": per}])
    assert Sums.load(Subtotal.objects.get().whole).count == 200
    assert [by_hand(team, team.support, amount)["state"] for amount in (601, 600)] == ["blocked", "succeeded"]


def test_a_cap_goes_on_counting_when_its_server_moves(make_team, either_way):
    team = listed(make_team(rules=[SMALL, CAP]))
    by_hand(team, team.support, 900)
    with Ledger() as moved:
        team.declare(servers=[{"label": "store", "url": moved.url}])
        listed(team)
        assert [by_hand(team, team.support, amount)["state"] for amount in (101, 100)] == ["blocked", "succeeded"]
        assert len(moved.calls) == 1


@pytest.mark.parametrize(("text", "note"), [("995", "Blocked by the rule “Cap”."), ("1.000", "an earlier call")])
def test_an_earlier_amount_in_text_counts_or_is_named_as_the_cause(make_team, either_way, text, note):
    async def refund_order(order_id: int, amount: float | str) -> str:
        return "Refunded"

    team = make_team(rules=[SMALL])
    team.ledger.remove_tool("refund_order")
    team.ledger.add_tool(refund_order)
    by_hand(listed(team), team.support, text)
    team.declare(rules=[CAP])
    assert note in by_hand(team, team.outsider, 6)["note"]
    assert (by_hand(team, team.outsider, 5)["state"] == "succeeded") == (text == "995")


def test_an_approval_reviews_only_the_waiting_calls_of_its_own_total(make_team, monkeypatch):
    team = listed(make_team(rules=[SMALL, {**OVER, "per": "args.order_id"}]))
    waiting, reviewed = [by_hand(team, team.support, 2000, order) for order in (1, 2)], []
    monkeypatch.setattr(rechecks, "review_one", reviewed.append)
    by_hand(team, team.outsider, 5, 2)
    assert list(map(str, reviewed)) == [waiting[1]["id"]]


def test_a_call_that_a_total_no_longer_holds_passes_to_its_requester(make_team, clock):
    team = listed(make_team(rules=[SMALL, {**OVER, "window": "1h"}]))
    by_hand(team, team.outsider, 937)
    call = by_hand(team, team.support, 100)
    clock.shift(timedelta(hours=2))
    assert "now put this call to someone else" in team.finance.approve(call).json()["detail"]
    assert (team.finance.queue(), len(team.support.queue())) == ([], 1)
