"""Calls that a person makes without a model."""

from datetime import timedelta

import pytest

from chatapp import jobs
from chatapp.chats.models import Call, Conversation, Turn
from chatapp.engine import recovery
from chatapp.providers.models import Provider
from chatapp.servers.models import Server
from tests.fakes.provider import Say
from tests.people import READS, REFUND, answer, declaration, eventually, states


def post(team, tool="refund_order", arguments=REFUND, person=None):
    path = f"servers/{Server.objects.get(label='store').pk}/calls"
    return (person or team.support).post(path, tool=tool, arguments=arguments)


def run(team, *args):
    """The call as it was made, and a function that gives its chat once Sayso has no more to do."""
    reply = post(team, *args)
    assert reply.status_code == 201, reply.content
    chat = {"id": Call.objects.get(pk=reply.json()["id"]).chat_id}
    return reply.json(), lambda: team.support.wait(chat)


def test_it_waits_for_its_reviewer_runs_direct_once_and_the_chat_can_go_on(team):
    call, chat = run(team)
    team.sweep()
    assert (call["mode"], call["by_hand"], chat()["state"], chat()["title"]) == (
        "direct",
        True,
        "waiting",
        "Refund order",
    )
    assert (team.support.approve(call).status_code, team.ledger.calls) == (403, [])
    assert "No model proposed it" in team.browser("finance-1").get(f"/calls/{call['id']}/").text
    team.finance.approve(call)
    assert (chat()["state"], states(chat()), chat()["error"]) == ("idle", ["succeeded"], None)
    assert team.provider.requests == []

    team.provider.script(Say("It went through."))
    assert answer(team.support.say(chat(), "Did that work?")) == "It went through."
    sent = team.provider.requests[0]["input"]
    assert [item["type"] for item in sent] == ["message", "function_call", "function_call_output", "message"]
    assert ("Refunded 640.00" in sent[2]["output"], team.ledger.calls) == (True, [("refund_order", REFUND)])


def test_it_needs_no_model_and_the_chat_takes_the_first_that_comes(direct):
    Provider.objects.all().delete()
    _, chat = run(direct, "get_order", {"order_id": 7})
    assert (states(chat()), Turn.objects.get().state, direct.ledger.count("get_order")) == (["succeeded"], "done", 1)
    direct.declare(**declaration(direct.provider, direct.ledger))
    direct.provider.script(Say("It is 640."))
    assert answer(direct.support.say(chat(), "How much?")) == "It is 640."


def test_its_own_requester_is_still_asked_until_they_grant_it(direct):
    call, chat = run(direct, "echo", {"text": "a"})
    assert (states(chat()), direct.ledger.calls) == (["pending"], [])
    direct.support.approve(call, grant="always")
    _, later = run(direct, "echo", {"text": "b"})
    assert (states(later()), direct.ledger.count("echo")) == (["succeeded"], 2)


def test_a_rule_a_denial_stop_and_expiry_each_end_it_unsent(direct, clock):
    direct.declare(rules=[{**READS, "effect": "deny"}])
    blocked = run(direct, "get_order", {"order_id": 7})[1]
    (call, denied), (_, stopped), (_, expired) = run(direct), run(direct), run(direct)
    direct.finance.deny(call)
    direct.support.post(f"conversations/{stopped()['id']}/stop")
    clock.shift(timedelta(hours=25))
    direct.sweep()
    ended = [(*states(chat()), chat()["state"]) for chat in (blocked, denied, stopped, expired)]
    assert ended == [(state, "idle") for state in ("blocked", "denied", "cancelled", "expired")]
    assert (direct.ledger.calls, direct.provider.requests) == ([], [])


def test_an_edit_is_what_runs_and_the_record_says_by_hand_after_the_chat_is_gone(direct):
    call, chat = run(direct)
    direct.finance.approve(call, arguments={**REFUND, "amount": 600})
    direct.support.request("DELETE", f"conversations/{chat()['id']}", None)
    assert direct.ledger.calls == [("refund_order", {**REFUND, "amount": 600})]
    assert direct.finance.get(f"calls/{call['id']}/receipt")["receipt"]["by_hand"] is True
    assert "Asked for by hand" in direct.browser("admin").get(f"/activity/{call['id']}/").text
    Call.objects.update(by_hand=False)
    assert direct.finance.request("GET", f"calls/{call['id']}/receipt", None).status_code == 409


def test_an_unknown_outcome_ends_the_turn_and_makes_the_same_call_ask(direct):
    direct.ledger.drop_next()
    call, chat = run(direct, "get_order", {"order_id": 7})
    assert (states(chat()), chat()["state"]) == (["unknown"], "idle")
    assert run(direct, "get_order", {"order_id": 7})[0]["state"] == "pending"
    direct.support.post(f"calls/{call['id']}/settle", ran=True)
    assert (states(chat()), direct.ledger.count("get_order"), direct.provider.requests) == (["succeeded"], 1, [])


def test_after_a_restart_a_call_that_never_left_is_sent_once(direct, monkeypatch):
    with monkeypatch.context() as lost:
        lost.setattr(jobs, "submit", lambda *_: None)
        _, chat = run(direct, "get_order", {"order_id": 7})
    recovery.after_restart()
    direct.sweep()
    assert (states(chat()), Turn.objects.get().state, direct.ledger.count("get_order")) == (["succeeded"], "done", 1)


@pytest.mark.slow
def test_it_survives_real_restarts_and_is_never_sent_twice(product, provider, ledger):
    product.apply(declaration(provider, ledger))
    support, finance = product.start().person("support"), product.person("finance-1")
    call = support.post("servers/1/calls", tool="refund_order", arguments=REFUND).json()
    product.kill()
    product.start()
    gate = ledger.hold_next()
    finance.approve(call)
    eventually(lambda: ledger.calls)
    product.kill()
    gate.release()
    product.start()
    [chat] = support.get("conversations")["items"]
    assert (states(support.wait(chat)), ledger.count("refund_order"), provider.requests) == (["unknown"], 1, [])


def test_what_cannot_be_run_is_named_and_leaves_nothing_behind(direct):
    direct.declare(
        servers=[
            {
                "label": "store",
                "url": direct.ledger.url,
                "allowed_tools": ["refund_order"],
                "token": direct.ledger.token,
            }
        ]
    )
    for tool, arguments, cause in [
        ("refund_order", {"order_id": 1}, "'amount' is a required"),
        ("refund_order", {**REFUND, "amount": "640"}, "at “amount”"),
        ("refund_order", {**REFUND, "amount": float("inf")}, "finite"),
        ("refund_order", {**REFUND, "reason": "\ud800"}, "half of a Unicode pair"),
        ("refund_order", {**REFUND, "reason": direct.ledger.token}, "credentials"),
        ("echo", {"text": "switched off"}, "no tool “echo”"),
    ]:
        reply = post(direct, tool, arguments)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.content
    Server.objects.get().groups.create(name="Others")
    assert [post(direct, person=each).status_code for each in (direct.support, direct.admin)] == [404, 403]
    assert (Conversation.objects.count(), Call.objects.count(), direct.ledger.calls) == (0, 0, [])
