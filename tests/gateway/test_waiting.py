"""A call that needs a person, as its agent sees it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from chatapp.accounts.models import Token
from chatapp.accounts.tokens import revoke_token
from chatapp.calls.models import Call
from chatapp.engine.restore import begin_hold
from chatapp.gateway import limits, standings
from chatapp.hold.models import Hold
from chatapp.servers.models import Server
from tests.gateway.agents import call_as
from tests.gateway.oauth_client import App
from tests.gateway.wire import REVISIONS, Failed, facts, text_of
from tests.people import LARGE, READS, REFUND, SMALL, eventually


@pytest.mark.parametrize("revision", REVISIONS)
def test_it_says_who_decides_and_a_held_wait_returns_the_result(gateway, ledger, revision):
    team, agent = gateway.team, gateway.agent(revision=revision)
    gateway.use_rules(LARGE)
    waiting = agent.refund()
    words, call = text_of(waiting), facts(waiting)
    assert (waiting["isError"], call["state"]) == (True, "pending")
    assert all(part in words for part in ("has not run", "2 people in Finance", call["url"], "sayso_wait", call["id"]))
    team.finance.approve(call)
    assert text_of(agent.wait(waiting, seconds=0.05)) == words
    gateway.settle()
    held = agent.begin(agent.wait, waiting, seconds=45)
    eventually(lambda: limits.HELD._held)
    team.finance_2.approve(call)
    result = held.result(20)
    assert (result["isError"], text_of(result)) == (False, "Refunded 640.00 on order 1042")
    assert ledger.calls == [("refund_order", REFUND)]


def test_with_no_rule_the_requester_is_named(agent):
    assert "approval by support" in text_of(agent.call("store__echo", {"text": "x"}))


def test_a_denial_comes_with_its_reason(gateway, agent, ledger):
    waiting = agent.refund()
    gateway.team.finance.deny(facts(waiting), reason="Already refunded")
    result = agent.wait(waiting)
    assert (result["isError"], facts(result)["state"], "Already refunded" in text_of(result)) == (True, "denied", True)
    assert ledger.calls == []


def test_an_edit_is_told_also_to_a_client_that_reads_only_structured_content(gateway, agent, ledger):
    waiting = agent.refund()
    gateway.team.finance.approve(facts(waiting), arguments=REFUND | {"amount": 320})
    result = agent.wait(waiting)
    assert (facts(result)["edited"], result["content"][-1]["text"]) == (True, "Refunded 320.00 on order 1042")
    for words in (result["content"][0]["text"], result["structuredContent"]["sayso/note"]):
        assert 'changed this call\'s arguments to {"order_id": 1042, "amount": 320}' in words


def test_a_call_stands_until_it_expires(gateway, agent, clock):
    waiting = agent.refund()
    clock.shift(timedelta(days=2))
    gateway.team.sweep()
    result = agent.wait(waiting)
    assert (facts(result)["state"], "nobody approved" in text_of(result)) == ("expired", True)


def test_an_agent_withdraws_its_call_unless_it_is_too_late(gateway, agent, ledger):
    waiting = agent.refund()
    result = agent.call("sayso_withdraw", {"call": facts(waiting)["url"]})
    assert (result["isError"], facts(result)["state"], gateway.team.finance.queue()) == (False, "cancelled", [])
    waiting = agent.refund()
    gateway.team.finance.approve(facts(waiting))
    gateway.settle()
    result = agent.call("sayso_withdraw", {"call": facts(waiting)["id"]})
    assert (result["isError"], "too late" in text_of(result), ledger.count("refund_order")) == (True, True, 1)


def test_an_agent_knows_only_its_own_calls(gateway, agent):
    waiting, other = agent.refund(), gateway.agent(tasks=True)
    by_hand = gateway.team.support.post(
        f"servers/{Server.objects.get().pk}/calls", tool="echo", arguments={"text": "x"}
    )
    for pk in [facts(waiting)["id"], by_hand.json()["id"], "1042"]:
        for tool in ("sayso_wait", "sayso_withdraw"):
            with pytest.raises(Failed, match="no call with that id"):
                other.call(tool, {"call": str(pk)})
        for verb in ("get", "update", "cancel"):
            with pytest.raises(Failed, match="no call with that id"):
                other.ask(f"tasks/{verb}", taskId=str(pk))
    assert set(Call.objects.values_list("state", flat=True)) == {"pending"}


def test_a_client_that_declares_tasks_gets_one_only_for_a_call_that_needs_a_person(gateway, ledger):
    team, agent = gateway.team, gateway.agent(tasks=True)
    assert "io.modelcontextprotocol/tasks" in agent.ask("server/discover")["capabilities"]["extensions"]
    assert agent.call("store__get_order", {"order_id": 1})["resultType"] == "complete"
    tasks = [agent.refund(amount=amount) for amount in (1, 2, 3)]
    assert [(task["resultType"], task["status"], task["ttlMs"]) for task in tasks] == [("task", "working", None)] * 3
    assert facts(tasks[0])["url"] in agent.ask("tasks/get", taskId=tasks[0]["taskId"])["statusMessage"]
    team.finance.approve(facts(tasks[0]))
    team.finance.deny(facts(tasks[1]))
    agent.ask("tasks/cancel", taskId=tasks[2]["taskId"])
    gateway.settle()
    ran, denied, withdrawn = (agent.ask("tasks/get", taskId=task["taskId"]) for task in tasks)
    assert (ran["status"], text_of(ran["result"])) == ("completed", "Refunded 1.00 on order 1042")
    assert (denied["status"], denied["result"]["isError"], withdrawn["status"]) == ("completed", True, "cancelled")
    assert ledger.count("refund_order") == 1
    agent.tasks = False
    with pytest.raises(Failed) as failure:
        agent.ask("tasks/get", taskId=tasks[0]["taskId"])
    assert failure.value.code == -32021


def test_a_request_for_a_task_must_name_it_in_its_header(gateway):
    agent = gateway.agent(tasks=True)
    task = agent.refund()
    for verb in ("get", "update", "cancel"):
        headers, body = agent.message(f"tasks/{verb}", {"taskId": task["taskId"]})
        reply = agent.post(headers | {"Mcp-Name": "another"}, body)
        assert (reply.status_code, reply.json()["error"]["code"]) == (400, -32020)
    assert Call.objects.get().state == "pending"


def test_revoking_an_agent_withdraws_its_calls_and_ends_its_requests(gateway, agent, ledger):
    waiting, kept = agent.refund(), gateway.agent().refund()
    gateway.settle()
    held = agent.begin(agent.wait, waiting, seconds=45)
    eventually(lambda: limits.HELD._held)
    revoke_token(agent.token, None)
    with pytest.raises(Failed, match=r"revoked|no call"):
        held.result(20)
    gateway.settle()
    assert [call["id"] for call in gateway.team.finance.queue()] == [facts(kept)["id"]]
    assert Call.objects.get(pk=facts(waiting)["id"]).note == "Withdrawn: its agent was revoked."
    assert agent.post(*agent.message("tools/list", {})).status_code == 401


def test_a_servers_own_address_knows_only_that_servers_calls(gateway, agent):
    waiting = agent.refund()
    gateway.team.own_server("support", "mine")
    agent.path = "/mcp/mine"
    for tool in ("sayso_wait", "sayso_withdraw"):
        with pytest.raises(Failed, match="no call with that id"):
            agent.call(tool, {"call": facts(waiting)["id"]})
    agent.path = "/mcp/store"
    assert facts(agent.wait(waiting, seconds=0))["state"] == "pending"


@pytest.mark.parametrize("change", [{"expires_at": timezone.now()}, {"client_id": "editor"}])
def test_the_sweep_withdraws_the_calls_of_an_agent_that_no_longer_works(gateway, agent, settings, change):
    _, kept = agent.refund(), gateway.agent().refund()
    settings.AGENT_OAUTH = False
    Token.objects.filter(pk=agent.token.pk).update(**change)
    gateway.team.sweep()
    assert [call["id"] for call in gateway.team.finance.queue()] == [facts(kept)["id"]]


def test_consenting_again_ends_an_agents_grants(gateway):
    team, app = gateway.team, App()
    app.connect(team.browser("support"))
    consented = Token.objects.get(client_id=app.id)
    team.support.approve({"id": call_as(team, consented, "echo", text="a").pk}, grant="always")
    assert call_as(team, consented, "echo", text="b").state == "succeeded"
    app.connect(team.browser("support"))
    assert call_as(team, consented, "echo", text="c").state == "pending"


def test_a_call_whose_agent_has_expired_is_not_sent(gateway, agent, ledger, clock):
    waiting, token = agent.refund(), agent.token
    token.expires_at = token.created_at + timedelta(hours=1)
    token.save()
    clock.shift(timedelta(hours=2))
    assert gateway.team.finance.approve(facts(waiting)).status_code == 409
    assert (Call.objects.get().state, ledger.calls) == ("cancelled", [])


def test_an_unknown_outcome_says_not_to_repeat_and_a_repeat_needs_a_person(gateway, agent, ledger):
    gateway.use_rules(SMALL)
    ledger.drop_next()
    result = agent.refund()
    assert (result["isError"], facts(result)["state"], "Do not repeat" in text_of(result)) == (True, "unknown", True)
    assert ("earlier call may have run" in text_of(agent.refund()), ledger.count("refund_order")) == (True, 1)
    gateway.team.support.post(f"calls/{facts(result)['id']}/settle", ran=True)
    settled = agent.wait(result)
    assert (settled["isError"], "did run" in text_of(settled)) == (False, True)


def test_an_approved_call_whose_server_is_down_says_so_and_runs_when_it_is_back(gateway, agent, ledger, clock):
    waiting = agent.refund()
    with ledger.down():
        gateway.team.finance.approve(facts(waiting))
        gateway.settle()
        assert "approved, but has not run" in text_of(agent.refund())
    clock.shift(timedelta(minutes=1))
    gateway.team.sweep()
    assert (agent.wait(waiting)["isError"], ledger.count("refund_order")) == (False, 1)


def test_an_allowed_call_whose_server_stays_down_says_so_before_a_client_gives_up(gateway, agent, ledger, monkeypatch):
    monkeypatch.setattr(standings, "PATIENCE", timedelta(0))
    agent.tools()
    with ledger.down():
        result = agent.call("store__get_order", {"order_id": 1})
    assert (facts(result)["state"], "Sayso will try again" in text_of(result)) == ("approved", True)


def test_after_a_restore_an_agents_writes_need_a_person_and_its_reads_do_not(gateway, agent, ledger):
    gateway.use_rules(READS, {**SMALL, "when": "args.amount < 100"})
    waiting = agent.refund()
    gateway.settle()
    begin_hold(Hold.Cause.IN_PLACE)
    assert "may have run" in text_of(agent.wait(waiting, seconds=0))
    assert "may have run" in text_of(agent.call("sayso_withdraw", {"call": facts(waiting)["id"]}))
    assert facts(agent.refund(amount=5))["state"] == "pending"
    assert facts(agent.call("store__get_order", {"order_id": 1}))["state"] == "succeeded"
    assert ledger.count("refund_order") == 0
