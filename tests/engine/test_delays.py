"""A call that provably was not sent keeps its approvals."""

from datetime import timedelta

import pytest

from chatapp import jobs
from chatapp.calls.models import Call
from chatapp.policy.models import Rule
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.engine.test_questions import ALLOWED, reply
from tests.fakes.asking import AskingLedger
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Raw, Say, Tool, Use
from tests.people import LARGE, READS, REFUND, REFUNDS, SMALL, answer, refund, refund_of, states


@pytest.fixture
def team(make_team, mode):
    return make_team(mode, rules=[LARGE])


@pytest.fixture
def later(clock):
    def sweep_after(team, chat, **time):
        clock.shift(timedelta(**time))
        team.sweep()
        return team.support.look(chat)

    return sweep_after


def approve_twice(team):
    chat, call = team.propose(refund, Say("Refunded."))
    team.finance.approve(call)
    with team.ledger.down():
        team.finance_2.approve(call)
        return team.support.wait(chat), call


def answer_question(team, call):
    reply(team.support, call, team.support.get(f"calls/{call['id']}/question"), street="1 Dock Road")


def stops_the_server(team):
    return Say(lambda _: team.ledger.stop() or "One moment.", goes_on=True)


def receipt(team, call):
    return team.support.get(f"calls/{call['id']}/receipt")["receipt"]


def test_a_server_that_is_down_at_the_last_approval_costs_no_vote(team, later):
    chat, call = approve_twice(team)
    assert (states(chat), chat["state"], team.ledger.calls) == (["approved"], "waiting", [])
    assert "cannot be reached" in chat["calls"][0]["note"]
    assert "will try again" in team.browser("support").get(f"/chats/{chat['id']}/").text

    chat = later(team, chat, seconds=2)
    assert (states(chat), answer(chat), team.ledger.calls) == (["succeeded"], "Refunded.", [("refund_order", REFUND)])
    signed = receipt(team, call)
    assert ([vote["counted"] for vote in signed["decisions"]], signed["outcome"]["attempts"]) == ([True, True], 1)


def test_it_is_tried_less_often_as_the_outage_lasts_and_expires_in_the_end(team, later):
    chat, call = approve_twice(team)
    with team.ledger.down():
        pauses = []
        for minutes in (1, 4, 60):
            before = Call.objects.get().delayed_at
            assert states(later(team, chat, minutes=minutes)) == ["approved"]
            pauses.append(Call.objects.get().retry_at - before)
        assert pauses == sorted(set(pauses))
    listings = team.ledger.listings
    assert (states(later(team, chat, minutes=1)), team.ledger.listings) == (["approved"], listings)  # not due yet

    chat = later(team, chat, hours=24)
    assert (states(chat), chat["state"], team.ledger.calls) == (["expired"], "idle", [])
    assert "could not be sent in time" in team.told()
    assert receipt(team, call)["started_at"] is None


def test_each_try_passes_the_gate(team, later):
    chat, _ = approve_twice(team)
    Rule.objects.create(name="Freeze", effect="deny")
    assert (states(later(team, chat, seconds=2)), team.ledger.calls) == (["blocked"], [])


def test_meanwhile_it_can_be_withdrawn(team, later):
    chat, call = approve_twice(team)
    assert team.support.post(f"calls/{call['id']}/withdraw").json()["state"] == "cancelled"
    chat = later(team, chat, seconds=2)
    assert (chat["state"], team.ledger.calls) == ("idle", [])


def test_meanwhile_a_reviewer_can_deny_it_and_nobody_else(team, later):
    chat, call = approve_twice(team)
    assert [team.support.deny(call).status_code, team.finance.approve(call).status_code] == [403, 409]
    assert team.finance.deny(call, reason="Paid by bank").json()["state"] == "denied"
    chat = later(team, chat, seconds=2)
    assert (chat["state"], team.ledger.calls, "Paid by bank" in team.told()) == ("idle", [], True)
    assert receipt(team, call)["outcome"]["state"] == "denied"


def test_a_failure_that_another_chat_met_does_not_withdraw_it(team, later):
    chat, call = team.propose(refund)
    team.finance.approve(call)
    with team.ledger.down():
        team.run(refresh_tools(Server.objects.get()))
        team.finance_2.approve(call)
        assert states(team.support.wait(chat)) == ["approved"]
    assert (states(later(team, chat, seconds=2)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_server_that_lists_nothing_while_it_starts_is_waited_for(direct, later):
    chat, call = direct.propose(refund)
    tools = direct.ledger._mcp._tool_manager._tools
    kept = dict(tools)
    tools.clear()
    direct.finance.approve(call)
    assert states(direct.support.wait(chat)) == ["approved"]
    tools.update(kept)
    assert (states(later(direct, chat, seconds=2)), direct.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(direct, later):
    chat, call = direct.propose(refund)
    direct.ledger.refuse_next(429, {"Retry-After": "600"})
    direct.finance.approve(call)
    direct.settle()
    assert states(later(direct, chat, minutes=9)) == ["approved"]
    assert (states(later(direct, chat, minutes=2)), direct.ledger.count("refund_order")) == (["succeeded"], 1)
    assert receipt(direct, call)["outcome"]["attempts"] == 1


@pytest.mark.parametrize(("seconds", "state", "runs"), [(20, "succeeded", 1), (61, "failed", 0)])
def test_an_allowed_call_gives_up_after_a_minute(make_team, mode, later, seconds, state, runs):
    team = make_team(mode, rules=[SMALL])
    team.provider.script(stops_the_server(team), Use(refund))
    chat = team.support.ask()
    assert (states(chat), chat["state"]) == (["approved"], "waiting")
    later(team, chat, seconds=seconds)
    team.ledger.start_again()
    chat = later(team, chat, seconds=30)
    assert (states(chat), chat["state"], team.ledger.count("refund_order")) == ([state], "idle", runs)
    assert chat["calls"][0]["failure"] == (None if runs else "tool")


@pytest.mark.parametrize("ledger", [AskingLedger], indirect=True)
def test_the_answer_to_a_question_waits_for_its_server_too(direct, later):
    chat, call = direct.propose(Tool("store", "ship"))
    direct.support.approve(call)
    direct.settle()
    with direct.ledger.down():
        answer_question(direct, call)
        assert direct.support.wait(chat)["state"] == "waiting"
    assert (states(later(direct, chat, seconds=2)), len(direct.ledger.shipped)) == (["succeeded"], 1)


@pytest.fixture
def ledger(request):
    with getattr(request, "param", Ledger)(token="store-token-4f9a1c") as server:
        yield server


def with_an_unknown_sibling(make_team, mode):
    """The first call is direct, and has no answer. The second has one of its two approvals."""
    ledger_again = {"label": "bank", "mode": "direct"}
    team = make_team(mode, rules=[LARGE])
    team.declare(
        servers=[{**ledger_again, "url": team.ledger.url, "token": team.ledger.token}],
        rules=[LARGE, {**REFUNDS, "name": "Bank", "server": "bank", "tool": "echo"}],
    )
    team.provider.script(Use(Tool("bank", "echo", {"text": "hold"}), refund), Say("Both are done."))
    chat = team.support.ask()
    first, second = chat["calls"]
    team.finance.approve(second)
    team.ledger.drop_next()
    team.finance.approve(first)
    assert states(team.support.wait(chat)) == ["unknown", "pending"]
    team.finance_2.approve(second)
    return team, team.support.wait(chat)


@pytest.mark.parametrize("ran", [True, False])
def test_the_siblings_of_an_unknown_call_keep_their_votes_and_wait_for_the_settling(make_team, mode, later, ran):
    team, chat = with_an_unknown_sibling(make_team, mode)
    chat = later(team, chat, minutes=1)
    assert (states(chat), chat["state"], team.ledger.count("refund_order")) == (["unknown", "approved"], "waiting", 0)
    assert "until someone settles" in chat["calls"][1]["note"]

    team.finance.post(f"calls/{chat['calls'][0]['id']}/settle", ran=ran)
    chat = team.support.wait(chat)
    assert (states(chat)[1], answer(chat), chat["error"]) == ("succeeded", "Both are done.", None)
    assert (team.ledger.count("echo"), team.ledger.count("refund_order")) == (1, 1)


def test_once_its_last_sibling_is_denied_the_model_hears_of_the_unknown_call(make_team, mode):
    team, chat = with_an_unknown_sibling(make_team, mode)
    team.finance.deny(chat["calls"][1])
    chat = team.support.wait(chat)
    assert (states(chat), chat["state"], "Outcome unknown" in team.told()) == (["unknown", "denied"], "idle", True)


def test_an_allowed_call_does_not_wait_for_a_settling_for_ever(make_team, later):
    team = make_team(rules=[READS, SMALL, LARGE])
    team.provider.script(stops_the_server(team), Use(refund, refund_of(5)))
    chat = team.support.ask()
    team.ledger.start_again()
    team.finance.approve(chat["calls"][0])
    team.ledger.drop_next()
    team.finance_2.approve(chat["calls"][0])
    assert states(team.support.wait(chat)) == ["unknown", "approved"]
    assert (states(later(team, chat, hours=25)), team.ledger.count("refund_order")) == (["unknown", "expired"], 1)


def test_a_rate_limit_inside_a_stream_leaves_a_hosted_call_unknown_and_names_the_cause(hosted):
    error = {"code": "rate_limit_exceeded", "message": "Your requests have exceeded the token rate limit."}
    events = [
        {"type": "response.created", "response": {"id": "resp_9"}},
        {"type": "response.failed", "response": {"id": "resp_9", "error": None}},
        {"type": "error", "error": error},
    ]
    chat, call = hosted.propose(refund, Raw(events))
    hosted.finance.approve(call)
    [call] = hosted.support.wait(chat)["calls"]
    assert (call["state"], hosted.ledger.calls) == ("unknown", [])
    assert "over its rate limit" in call["note"]
    assert error["message"] in call["note"]


def test_a_hosted_call_that_its_provider_turned_away_can_be_denied(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(429)
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["approved"]
    assert 'value="deny"' in hosted.browser("finance-1").get(f"/calls/{call['id']}/").text
    assert hosted.finance_2.deny(call).status_code == 200
    assert (states(hosted.support.retry(chat)), hosted.ledger.calls) == (["denied"], [])


def test_a_hosted_call_that_waits_for_the_one_beside_it_can_be_denied(hosted):
    hosted.provider.script(Use(refund, refund_of(700)))
    chat = hosted.support.ask()
    first, second = chat["calls"]
    hosted.finance.approve(first)
    assert hosted.finance_2.deny(first).status_code == 200
    hosted.finance.approve(second)
    assert (states(hosted.support.wait(chat)), hosted.ledger.count("refund_order")) == (["denied", "succeeded"], 1)


@pytest.mark.parametrize("ledger", [AskingLedger], indirect=True)
def test_an_answer_that_could_not_be_sent_in_time_is_not_called_missing(make_team, later):
    team = make_team(rules=[ALLOWED])
    chat, call = team.propose(Tool("store", "ship"))
    with team.ledger.down():
        answer_question(team, call)
        team.support.wait(chat)
        [call] = later(team, chat, hours=25)["calls"]
    assert (call["state"], team.ledger.shipped) == ("expired", [])
    assert "was answered, but the answer could not be sent in time" in call["note"]


@pytest.mark.parametrize("ledger", [AskingLedger], indirect=True)
def test_an_answer_whose_time_is_up_is_not_sent_by_a_retry_that_comes_before_the_expiry(make_team, clock):
    team = make_team(rules=[ALLOWED])
    chat, call = team.propose(Tool("store", "ship"))
    with team.ledger.down():
        answer_question(team, call)
        team.support.wait(chat)
    clock.shift(timedelta(hours=25))
    jobs.submit("send_call", call["id"])
    team.settle()
    [call] = team.support.look(chat)["calls"]
    assert (call["state"], team.ledger.shipped) == ("expired", [])
    assert "was answered, but the answer could not be sent in time" in call["note"]
