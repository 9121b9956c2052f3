"""Who is let in, limits, and bad requests."""

import logging
from datetime import timedelta

import pytest
from django.db import OperationalError

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.calls.models import Call
from chatapp.gateway import actions, credentials, limits
from tests.gateway.wire import REVISIONS, Agent, Failed, facts
from tests.people import REFUND, eventually

both_eras = pytest.mark.parametrize("revision", REVISIONS[1:])


def listing_with(agent, **changed):
    headers, body = agent.message("tools/list", {})
    return agent.post({name: value for name, value in (headers | changed).items() if value}, body)


@pytest.mark.parametrize(
    ("headers", "status", "words"),
    [
        ({"Authorization": ""}, 401, "Bearer TOKEN"),
        ({"Authorization": "Bearer sayso_wrong"}, 401, "wrong, expired or revoked"),
        ({"Host": "rebound.example.com"}, 421, "host name"),
        ({"Origin": "http://127.0.0.1:1"}, 403, "other sites"),
    ],
)
def test_a_request_is_turned_away_with_an_error_that_names_the_cause(agent, headers, status, words):
    reply = listing_with(agent, **headers)
    assert (reply.status_code, words in reply.json()["error"]["message"]) == (status, True)
    assert reply.headers.get("WWW-Authenticate", "").startswith("Bearer") == (status == 401)


def test_a_content_type_that_django_cannot_read_is_a_bad_request(agent):
    assert listing_with(agent, **{"Content-Type": "a/b; x*=bad''%ff"}).status_code == 400


def test_a_token_that_could_approve_is_refused_and_told_why(gateway):
    reply = listing_with(Agent(gateway, create_token(User.objects.get(username="finance-1"))))
    assert (reply.status_code, "never be able to approve" in reply.json()["error"]["message"]) == (403, True)


@pytest.mark.parametrize("revision", REVISIONS[:2])
def test_the_handshake_keeps_no_session_and_offers_only_tools(gateway, revision):
    agent = gateway.agent(revision=revision)
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    reply = agent.post(*agent.message("initialize", hello))
    result = agent.result_of(reply)
    assert (result["protocolVersion"], "mcp-session-id" in reply.headers) == (revision, False)
    assert {name for name, value in result["capabilities"].items() if value} - {"extensions"} == {"tools"}
    assert gateway.http.get(f"{gateway.origin}/mcp", headers=agent.message("ping", {})[0]).status_code == 405
    with pytest.raises(Failed) as failure:
        agent.ask("resources/list")
    assert failure.value.code == -32601


@both_eras
@pytest.mark.parametrize(
    ("amount", "words"),
    [
        ('1, "amount": 640', "a key is repeated"),
        ("640.00000000000000000001", "more digits than can be sent"),
        ("NaN", "not finite"),
        ("[" * 40 + "]" * 40, "nested more than 32"),
        ('"' + "x" * 250_000 + '"', "longer than 250,000"),
        ('"store-token-4f9a1c"', "one of the server's credentials"),
        ("", "Parse error"),
    ],
    ids=lambda value: value[:12],
)
def test_arguments_that_cannot_be_sent_as_they_are_shown_leave_no_call(gateway, revision, amount, words):
    agent = gateway.agent(revision=revision)
    headers, body = agent.message("tools/call", {"name": "store__refund_order", "arguments": {"amount": "HERE"}})
    with pytest.raises(Failed, match=words):
        agent.result_of(agent.post(headers, body.replace('"HERE"', amount)))
    assert not Call.objects.exists()


def test_an_agents_own_token_is_not_put_on_a_card(agent):
    with pytest.raises(Failed, match="agent's own token"):
        agent.refund(reason=f"my key is {agent.secret}")


@pytest.mark.parametrize("arguments", [{}, {"call": 7}, {"seconds": "soon"}, {"seconds": -1}, {"seconds": 10**400}])
def test_a_wait_with_bad_arguments_names_the_one_at_fault(agent, arguments):
    call = {"call": facts(agent.refund())["id"]} if "seconds" in arguments else {}
    with pytest.raises(Failed, match="“seconds” must" if call else "“call” must"):
        agent.call("sayso_wait", call | arguments)


def test_new_calls_are_limited_for_each_agent_and_a_retry_is_not_a_new_call(gateway, agent, settings, clock):
    settings.AGENT_CALLS_PER_MINUTE = 2
    first, _ = agent.refund(amount=1), agent.refund(amount=2)
    with pytest.raises(Failed, match=r"2 calls a minute\. Try again in") as failure:
        agent.refund(amount=3)
    assert (failure.value.code, facts(agent.refund(amount=1))["id"]) == (429, facts(first)["id"])
    assert facts(gateway.agent().refund())["state"] == "pending"
    clock.shift(timedelta(seconds=61))
    assert facts(agent.refund(amount=3))["state"] == "pending"


def test_other_requests_are_limited_too(gateway, agent, settings):
    settings.AGENT_CALLS_PER_MINUTE = 1
    refusals = [reply for _ in range(11) if (reply := listing_with(agent)).status_code == 429]  # in two minutes at most
    assert 0 < int(refusals[0].headers["Retry-After"]) <= 60
    assert listing_with(gateway.agent()).status_code == 200


def test_open_calls_and_held_requests_are_limited_and_withdrawing_makes_room(gateway, agent, monkeypatch):
    monkeypatch.setattr(limits.HELD, "most", 1)
    token, first = agent.token, agent.refund(amount=0)
    tool = Call.objects.get().find_tool()
    for amount in range(1, limits.MOST_OPEN):
        actions.submit(token, tool, REFUND | {"amount": amount})
    with pytest.raises(Failed, match="200 open calls"):
        agent.refund()
    gateway.settle()
    held = agent.begin(agent.wait, first, seconds=45)
    eventually(lambda: limits.HELD._held)
    with pytest.raises(Failed, match="requests open"):
        agent.wait(first)
    agent.call("sayso_withdraw", {"call": facts(first)["id"]})
    assert (facts(held.result(20))["state"], facts(agent.refund())["state"]) == ("cancelled", "pending")


def test_a_database_that_is_away_is_said_to_be(agent, monkeypatch):
    def away(*_):
        raise OperationalError("database is locked")

    monkeypatch.setattr(actions, "submit", away)
    with pytest.raises(Failed, match="Send the same request again"):
        agent.refund()
    monkeypatch.setattr(credentials, "agent_for", away)
    reply = listing_with(agent)
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")


def test_the_access_log_has_the_route_and_no_token(gateway, settings, caplog):
    settings.ACCESS_LOG, agent = True, gateway.agent(path="/mcp/store")
    with caplog.at_level(logging.INFO, "chatapp.access"):
        agent.tools()
        gateway.settle()
    assert ("POST /mcp/<label> 200" in caplog.text, agent.secret in caplog.text) == (True, False)
