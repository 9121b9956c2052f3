"""Calls that a person makes without a model."""

from datetime import timedelta

import pytest

from chatapp import jobs
from chatapp.calls.models import Call, Run
from chatapp.chats.models import Conversation, Turn
from chatapp.engine import recovery
from chatapp.providers.models import Provider
from chatapp.servers.models import Server
from tests.people import READS, REFUND, declaration, eventually


def post(team, tool="refund_order", arguments=REFUND, person=None):
    path = f"servers/{Server.objects.get(label='store').pk}/calls"
    return (person or team.support).post(path, tool=tool, arguments=arguments)


def run(team, *args):
    """The call as it was made."""
    reply = post(team, *args)
    assert reply.status_code == 201, reply.content
    return reply.json()


def state(team, call):
    team.settle()
    return team.support.get(f"calls/{call['id']}")["state"]


def test_it_is_proposed_decided_sent_and_receipted_without_a_chat(team):
    call = run(team)
    team.sweep()
    assert (call["mode"], call["by_hand"], state(team, call), Run.objects.get().is_open) == (
        "direct",
        True,
        "pending",
        True,
    )
    assert (team.support.approve(call).status_code, team.ledger.calls) == (403, [])
    assert "No model proposed it" in team.browser("finance-1").get(f"/calls/{call['id']}/").text
    team.finance.approve(call)
    assert (state(team, call), team.ledger.calls) == ("succeeded", [("refund_order", REFUND)])
    assert "Refunded 640.00" in team.support.get(f"calls/{call['id']}")["result"]
    receipt = team.support.get(f"calls/{call['id']}/receipt")["receipt"]
    assert (receipt["outcome"]["state"], receipt["decisions"][0]["by"]["name"]) == ("succeeded", "finance-1")
    assert (Conversation.objects.count(), Turn.objects.count(), team.provider.requests) == (0, 0, [])
    assert not Run.objects.get().is_open


def test_it_needs_no_model_and_is_found_under_activity_and_on_its_servers_page(direct):
    Provider.objects.all().delete()
    call = run(direct, "get_order", {"order_id": 7})
    assert (state(direct, call), direct.ledger.count("get_order")) == ("succeeded", 1)
    page = f"/servers/{Server.objects.get().pk}/"
    assert [call["id"] in direct.browser("support").get(path).text for path in ("/activity/", page)] == [True, True]
    assert [call["id"] in direct.browser(name).get(page).text for name in ("outsider", "admin")] == [False, False]


def test_its_own_requester_is_still_asked_until_they_grant_it(direct):
    call = run(direct, "echo", {"text": "a"})
    assert (state(direct, call), direct.ledger.calls) == ("pending", [])
    direct.support.approve(call, grant="always")
    assert (state(direct, run(direct, "echo", {"text": "b"})), direct.ledger.count("echo")) == ("succeeded", 2)


def test_a_grant_for_this_chat_approves_it_and_covers_no_other_call(direct):
    call = run(direct, "echo", {"text": "a"})
    assert direct.support.approve(call, grant="chat").status_code == 200
    assert [state(direct, each) for each in (call, run(direct, "echo", {"text": "b"}))] == ["succeeded", "pending"]
    assert direct.support.get("grants")["items"] == []


def test_a_rule_a_denial_withdrawal_and_expiry_each_end_it_unsent(direct, clock):
    direct.declare(rules=[{**READS, "effect": "deny"}])
    blocked = run(direct, "get_order", {"order_id": 7})
    denied, withdrawn, expired = run(direct), run(direct), run(direct)
    direct.finance.deny(denied)
    direct.support.post(f"calls/{withdrawn['id']}/withdraw")
    clock.shift(timedelta(hours=25))
    direct.sweep()
    ended = [state(direct, call) for call in (blocked, denied, withdrawn, expired)]
    assert ended == ["blocked", "denied", "cancelled", "expired"]
    assert (direct.ledger.calls, Run.objects.filter(is_open=True).count()) == ([], 0)


def test_an_edit_is_what_runs_and_the_record_says_by_hand(direct):
    call = run(direct)
    direct.finance.approve(call, arguments={**REFUND, "amount": 600})
    assert (state(direct, call), direct.ledger.calls) == ("succeeded", [("refund_order", {**REFUND, "amount": 600})])
    assert direct.finance.get(f"calls/{call['id']}/receipt")["receipt"]["by_hand"] is True
    assert "Asked for by hand" in direct.browser("admin").get(f"/activity/{call['id']}/").text
    Call.objects.update(by_hand=False)
    assert direct.finance.request("GET", f"calls/{call['id']}/receipt", None).status_code == 409


def test_an_unknown_outcome_ends_the_run_and_makes_the_same_call_ask(direct):
    direct.ledger.drop_next()
    call = run(direct, "get_order", {"order_id": 7})
    assert (state(direct, call), Run.objects.get().is_open) == ("unknown", False)
    assert run(direct, "get_order", {"order_id": 7})["state"] == "pending"
    direct.support.post(f"calls/{call['id']}/settle", ran=True)
    assert (state(direct, call), direct.ledger.count("get_order")) == ("succeeded", 1)


def test_after_a_restart_a_call_that_never_left_is_sent_once(direct, monkeypatch):
    direct.sweep()  # It tells the next start that Sayso was not away for long.
    with monkeypatch.context() as lost:
        lost.setattr(jobs, "submit", lambda *_: None)
        call = run(direct, "get_order", {"order_id": 7})
    recovery.after_restart()
    direct.sweep()
    assert (state(direct, call), Run.objects.get().is_open, direct.ledger.count("get_order")) == ("succeeded", False, 1)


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
    eventually(lambda: support.get(f"calls/{call['id']}")["state"] == "unknown")
    assert (ledger.count("refund_order"), provider.requests) == (1, [])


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
    assert (Run.objects.count(), Call.objects.count(), direct.ledger.calls) == (0, 0, [])
