"""From a message to a card, a click and an answer, in both modes."""

import logging

from chatapp.audit.models import Entry
from tests.fakes.provider import Say, Tool, Use
from tests.people import READS, REFUND, REFUNDS, answer, lookup, refund, states


def test_an_approved_call_runs_once_and_the_answer_follows(team):
    team.provider.script(Use(refund, say="I will refund it."), Say("It is refunded."))
    chat = team.support.ask()
    assert (chat["state"], states(chat), team.ledger.calls) == ("waiting", ["pending"], [])
    [call] = team.finance.queue()
    assert (call["server"], call["tool"], call["arguments"], call["mode"]) == (
        "store",
        "refund_order",
        REFUND,
        team.mode,
    )

    assert team.finance.approve(call, reason="Photo checked").status_code == 200

    chat = team.support.wait(chat)
    assert team.ledger.calls == [("refund_order", REFUND)]
    assert (chat["state"], chat["error"], states(chat)) == ("idle", None, ["succeeded"])
    assert [message["text"] for message in chat["messages"]] == [
        "Refund order 1042",
        "I will refund it.",
        "It is refunded.",
    ]
    assert chat["calls"][0]["result"] == "Refunded 640.00 on order 1042"
    assert "Refunded 640.00" in team.told()
    assert "Photo checked" not in team.told()
    assert team.finance.queue() == []


def test_a_denied_call_does_not_run_and_the_model_hears_why(team):
    team.provider.script(Use(refund), Say("It was denied."))
    chat = team.support.ask()
    team.finance.deny(chat["calls"][0], reason="No photo")
    chat = team.support.wait(chat)
    assert (team.ledger.calls, states(chat), answer(chat)) == ([], ["denied"], "It was denied.")
    assert chat["calls"][0]["failure"] == "policy"
    assert "No photo" in team.told()


def test_an_allowed_call_runs_without_a_card_and_calls_can_chain(team):
    team.provider.script(Use(lookup), Use(refund), Use(lookup), Say("All done."))
    chat = team.support.ask()
    assert states(chat) == ["succeeded", "pending"]
    team.finance.approve(chat["calls"][1])
    chat = team.support.wait(chat)
    assert [name for name, _ in team.ledger.calls] == ["get_order", "refund_order", "get_order"]
    assert answer(chat) == "All done."


def test_with_no_rule_the_requester_is_asked(team):
    team.provider.script(Use(Tool("store", "echo", {"text": "hi"})))
    chat = team.support.ask()
    assert (team.finance.queue(), team.ledger.calls) == ([], [])
    team.support.approve(team.support.queue()[0])
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_a_blocked_call_gets_no_card(make_team, mode):
    team = make_team(mode, rules=[READS, {"name": "Freeze", "tool": "*", "effect": "deny"}])
    team.provider.script(Use(lookup), Say("Not allowed."))
    chat = team.support.ask()
    assert (states(chat), team.ledger.calls, answer(chat)) == (["blocked"], [], "Not allowed.")
    assert "Freeze" in chat["calls"][0]["note"]
    assert "a rule blocks this call" in team.told()


def test_an_allowed_call_beside_a_waiting_one_runs_once(team):
    team.provider.script(Use(lookup, refund))
    chat = team.support.ask()
    assert states(chat) == ["succeeded" if team.mode == "direct" else "approved", "pending"]
    team.sweep()
    team.finance.approve(chat["calls"][1])
    assert states(team.support.wait(chat)) == ["succeeded", "succeeded"]
    assert (team.ledger.count("get_order"), team.ledger.count("refund_order")) == (1, 1)


def test_the_same_tool_twice_gets_a_decision_each_and_the_chat_goes_on(team):
    team.provider.script(Use(refund, Tool("store", "refund_order", {"order_id": 7, "amount": 5})))
    chat = team.support.ask()
    first, second = team.finance.queue()
    team.finance.approve(first)
    assert team.support.wait(chat)["state"] == "waiting"
    team.finance.deny(second)
    assert states(team.support.wait(chat)) == ["succeeded", "denied"]
    assert team.ledger.calls == [("refund_order", REFUND)]
    assert team.support.say(chat, "Thanks")["error"] is None


def test_a_denied_call_is_blocked_if_repeated_in_the_turn_but_may_be_asked_for_later(team):
    again = Tool("store", "refund_order", {"amount": 640.0, "order_id": 1042})
    team.provider.script(Use(refund), Use(again), Say("I give up."), Use(refund))
    chat = team.support.ask()
    team.finance.deny(chat["calls"][0])
    assert states(team.support.wait(chat)) == ["denied", "blocked"]
    assert states(team.support.say(chat, "Please ask again")) == ["denied", "blocked", "pending"]


def test_a_new_message_withdraws_what_waits(team):
    team.provider.script(Use(refund), Say("Fine."))
    chat = team.support.say(team.support.ask(), "Never mind")
    assert (states(chat), answer(chat), team.finance.queue()) == (["cancelled"], "Fine.", [])
    assert team.finance.approve(chat["calls"][0]).status_code == 409
    assert "withdrawn" in team.told()
    assert team.ledger.calls == []


def test_the_requester_can_withdraw_one_call(team):
    team.provider.script(Use(refund), Say("Withdrawn."))
    chat = team.support.ask()
    path = f"calls/{chat['calls'][0]['id']}/withdraw"
    assert (team.finance.post(path).status_code, team.support.post(path).status_code) == (403, 200)
    chat = team.support.wait(chat)
    assert (states(chat), answer(chat)) == (["cancelled"], "Withdrawn.")


def test_the_tools_own_error_is_a_tool_failure_and_the_model_goes_on(make_team, mode):
    team = make_team(mode, rules=[{**REFUNDS, "effect": "allow", "reviewers": ""}])
    team.provider.script(Use(Tool("store", "refund_order", {"order_id": 1, "amount": 99999})), Say("Too large."))
    chat = team.support.ask()
    [call] = chat["calls"]
    assert (call["state"], call["failure"], call["note"]) == ("failed", "tool", "The tool reported an error.")
    assert "Too much" in call["result"]
    assert (answer(chat), chat["error"]) == ("Too large.", None)


def test_a_turn_stops_at_the_limit_on_calls(team, settings):
    settings.MAX_CALLS_PER_TURN = 3
    team.provider.script(*[Use(lookup, lookup)] * 10)
    chat = team.support.ask()
    assert team.ledger.count("get_order") == 3
    assert (chat["error"]["layer"], chat["state"]) == ("policy", "idle")
    assert "limit of 3" in chat["error"]["message"]
    assert team.provider.requests[-1]["tool_choice"] == "none"


def test_each_step_is_audited_and_logged_without_content(direct, caplog):
    caplog.set_level(logging.INFO, "chatapp.calls")
    direct.provider.script(Use(Tool("store", "refund_order", {**REFUND, "reason": "soaked parcel"})))
    chat = direct.support.ask("It was soaked")
    [call] = chat["calls"]
    direct.finance.approve(call, reason="soaked indeed")
    direct.settle()
    steps = Entry.objects.filter(subject_id=call["id"])
    assert [step.action.removeprefix("call.") for step in steps] == [
        *("proposed", "pending", "vote", "approved", "running", "succeeded")
    ]
    assert "soaked" not in str(list(Entry.objects.values())) + caplog.text
    lines = [line for line in caplog.messages if call["id"] in line]
    assert all("store/refund_order" in line and "turn=" in line for line in lines)
    assert "state=approved" in lines[1]
