"""A retry makes no second refund."""

import random
from datetime import timedelta

import pytest

from chatapp.calls.models import Call
from chatapp.gateway import deliveries, limits
from chatapp.gateway.models import AgentCall
from tests.gateway.wire import MODERN, REVISIONS, Agent, Failed, facts, text_of
from tests.people import LARGE, READS, REFUND, SMALL, eventually

pytestmark = pytest.mark.database
both_eras = pytest.mark.parametrize("revision", REVISIONS[1:])


@pytest.fixture(autouse=True)
def _quick_replays(monkeypatch):
    monkeypatch.setattr(deliveries, "NOTING_SECONDS", 0)
    monkeypatch.setattr(deliveries, "CROSSING_SECONDS", 60)


def refund_again(gateway, agent, **changes):
    gateway.settle()
    return agent.refund(**changes)


def test_an_identical_call_joins_the_open_one_by_proposed_or_edited_arguments(gateway, agent, ledger):
    team = gateway.team
    gateway.use_rules(LARGE)
    first = facts(agent.refund())
    team.finance.approve(first, arguments=REFUND | {"amount": 600})
    again = [facts(agent.refund(amount=amount)) for amount in (640.0, 600)]
    assert [(each["id"], each["repeat"]) for each in again] == [(first["id"], "joined")] * 2
    others = [facts(agent.refund(amount=641))["id"], facts(gateway.agent().refund())["id"]]
    assert len({first["id"], *others}) == 3


def test_identical_calls_at_the_same_moment_run_once_and_all_but_one_are_told_so(gateway, agent, ledger):
    gateway.use_rules(SMALL)
    answer = ledger.hold_next()
    asked = [agent.begin(agent.refund) for _ in range(5)]
    eventually(lambda: AgentCall.objects.filter(holders=5).exists())
    answer.release()
    results = [each.result(20) for each in asked]
    assert sorted("no second one was made" in text_of(each) for each in results) == [False, *[True] * 4]
    assert ledger.count("refund_order") == 1


@pytest.mark.parametrize("decision", ["approve", "deny"])
def test_a_write_that_ended_while_the_agent_was_away_is_given_once_to_its_retry(gateway, agent, ledger, decision):
    first = facts(agent.refund())
    getattr(gateway.team.finance, decision)(first)
    result = refund_again(gateway, agent)
    assert (facts(result)["id"], facts(result)["repeat"]) == (first["id"], "replayed")
    assert (result["isError"], "was not made again" in text_of(result)) == (decision == "deny", True)
    assert ("make the call once more" in text_of(result)) == (decision == "approve")
    assert facts(refund_again(gateway, agent))["state"] == "pending"
    assert ledger.count("refund_order") == (decision == "approve")


def test_a_result_that_was_collected_or_is_ten_minutes_old_is_not_given_again(gateway, agent, clock):
    collected, old = agent.refund(amount=1), agent.refund(amount=2)
    for waiting in (collected, old):
        gateway.team.finance.approve(facts(waiting))
    agent.wait(collected)
    assert facts(refund_again(gateway, agent, amount=1))["state"] == "pending"
    clock.shift(timedelta(minutes=10, seconds=1))
    assert facts(agent.refund(amount=2))["state"] == "pending"


def test_the_same_write_twice_in_a_row_runs_twice(gateway, agent, ledger):
    gateway.use_rules(SMALL)
    assert ["repeat" in facts(refund_again(gateway, agent)) for _ in range(2)] == [False, False]
    assert ledger.count("refund_order") == 2


@both_eras
@pytest.mark.parametrize(
    ("tool", "arguments", "runs"), [("refund_order", REFUND, 1), ("get_order", {"order_id": 1}, 2)]
)
def test_after_a_disconnection_a_write_is_replayed_and_a_read_is_not(gateway, ledger, revision, tool, arguments, runs):
    gateway.use_rules(READS, SMALL)
    agent, answer = gateway.agent(revision=revision), ledger.hold_next()
    with agent.unread(f"store__{tool}", arguments):
        assert answer.reached.wait(20)
    eventually(lambda: not gateway.requests)
    answer.release()
    gateway.settle()
    assert (agent.call(f"store__{tool}", arguments)["isError"], ledger.count(tool)) == (False, runs)


def test_a_result_that_comes_after_a_cancellation_is_owed_to_the_retry(gateway, ledger):
    gateway.use_rules(SMALL)
    agent, answer = gateway.agent(revision=REVISIONS[1]), ledger.hold_next()
    asked = agent.begin(agent.refund)
    assert answer.reached.wait(20)
    request_id = agent.last_id
    for sender, cancelled in [(gateway.agent(revision=REVISIONS[1]), request_id), (agent, request_id + 50)]:
        sender.post(*sender.message("notifications/cancelled", {"requestId": cancelled}))
    assert limits.HELD._held
    assert agent.post(*agent.message("notifications/cancelled", {"requestId": request_id})).status_code == 202
    with pytest.raises(Failed, match="cancelled"):
        asked.result(20)
    answer.release()
    assert (facts(refund_again(gateway, agent))["repeat"], ledger.count("refund_order")) == ("replayed", 1)


def test_a_cancellation_that_crosses_the_answer_leaves_it_owed(gateway, ledger):
    gateway.use_rules(SMALL)
    agent = gateway.agent(revision=REVISIONS[1])
    agent.refund()
    gateway.settle()
    agent.post(*agent.message("notifications/cancelled", {"requestId": agent.last_id}))
    eventually(lambda: AgentCall.objects.get().owed_to)
    assert (facts(agent.refund())["repeat"], ledger.count("refund_order")) == ("replayed", 1)


def test_two_programs_with_one_token_do_not_cancel_each_others_requests(gateway, ledger):
    gateway.use_rules(SMALL)
    first = gateway.agent(revision=REVISIONS[1])
    second, answers, asked = Agent(gateway, first.secret, REVISIONS[1]), [], []
    for amount, program in enumerate([first, second]):
        answers.append(ledger.hold_next())
        asked.append(program.begin(program.refund, amount=amount))
        assert answers[-1].reached.wait(20)
    first.post(*first.message("notifications/cancelled", {"requestId": 1}))
    for answer in answers:
        answer.release()
    assert [each.result(20)["isError"] for each in asked] == [False, False]
    assert (facts(refund_again(gateway, first, amount=0))["repeat"], ledger.count("refund_order")) == ("replayed", 2)


@both_eras
@pytest.mark.parametrize("meta", [{}, {"sayso/key": "a"}])
def test_leaving_without_the_id_withdraws_an_unsent_call_and_its_retry_is_new(gateway, ledger, revision, meta):
    gateway.use_rules(SMALL)
    agent = gateway.agent(revision=revision)
    agent.tools()
    with ledger.down():
        with agent.unread("store__refund_order", REFUND, **meta):
            with agent.unread("store__refund_order", REFUND, **meta):
                eventually(lambda: AgentCall.objects.filter(holders=2, call__retry_at__isnull=False).exists())
            eventually(lambda: gateway.requests == 1)
            assert Call.objects.get().state == "approved"
        gateway.settle()
    assert Call.objects.get().note == "Withdrawn: its agent cancelled it or disconnected."
    assert (agent.call("store__refund_order", REFUND, **meta)["isError"], ledger.count("refund_order")) == (False, 1)


@both_eras
def test_once_it_has_the_id_an_agent_may_leave(gateway, revision):
    agent = gateway.agent(revision=revision)
    waiting = agent.refund()
    gateway.settle()
    with agent.unread("sayso_wait", {"call": facts(waiting)["id"]}):
        eventually(lambda: limits.HELD._held)
    with agent.unread("store__refund_order", REFUND):
        eventually(lambda: AgentCall.objects.filter(holders__gt=1).exists())
    gateway.settle()
    assert Call.objects.get().state == "pending"


def test_a_key_names_one_call_for_ever_and_another_key_makes_another(gateway, agent, ledger, clock):
    first, second = agent.refund(key="a"), agent.refund(key="b")
    assert facts(first)["id"] != facts(second)["id"] != facts(gateway.agent().refund(key="b"))["id"]
    gateway.team.finance.approve(facts(first))
    result = agent.wait(first)
    clock.shift(timedelta(days=400))
    again = refund_again(gateway, agent, key="a")
    assert (again["content"], facts(again)["repeat"], ledger.count("refund_order")) == (result["content"], "key", 1)
    with pytest.raises(Failed, match="Another call was already made with this idempotency key"):
        agent.refund(key="a", amount=1)
    with pytest.raises(Failed, match="must be text"):
        agent.refund(key=7)


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_a_refund_runs_once_for_each_approval_and_is_reported_once(gateway, ledger, seed):
    choose, agent = random.Random(seed), gateway.agent(revision=MODERN)
    known, approved, reported = {}, 0, []
    for _ in range(30):
        amount, step = choose.choice([1, 2]), choose.choice(["call", "call", "wait", "approve", "deny", "withdraw"])
        if step == "call" or amount not in known:
            result = agent.refund(amount=amount)
            assert amount not in known or facts(result)["id"] == facts(known[amount])["id"]
        elif step == "wait":
            result = agent.wait(known[amount], seconds=0)
        elif step == "withdraw":
            if not agent.call("sayso_withdraw", {"call": facts(known[amount])["id"]})["isError"]:
                del known[amount]
            continue
        else:
            is_counted = getattr(gateway.team.finance, step)(facts(known[amount])).status_code == 200
            approved += is_counted and step == "approve"
            gateway.settle()
            continue
        gateway.settle()
        known[amount] = result
        if facts(result)["state"] != "pending":
            reported.append(facts(known.pop(amount))["id"])
    assert (ledger.count("refund_order"), len(reported)) == (approved, len(set(reported)))
