import pytest

from tests.fakes.provider import Tool, Use
from tests.people import REFUND, REFUNDS, refund, states


@pytest.fixture
def chat(direct):
    direct.provider.script(Use(refund))
    return direct.support.ask()


def test_a_call_has_the_public_fields(direct, chat):
    [call] = direct.finance.queue()
    public = {"server": "store", "tool": "refund_order", "arguments": REFUND, "revision": 1, "state": "pending"}
    assert call.items() >= {**public, "result": None}.items()
    assert chat["calls"] == [call] == [direct.finance.get(f"calls/{call['id']}")]


def test_a_decision_answers_with_the_call_and_a_second_one_conflicts(direct, chat):
    [call] = chat["calls"]
    reply = direct.finance.deny(call, reason="No photo", revision=1)
    assert (reply.status_code, reply.json()["state"], reply.json()["reason"]) == (200, "denied", "No photo")
    late = direct.finance_2.approve(call)
    assert (late.status_code, "finance-1" in late.json()["detail"]) == (409, True)


def test_the_requester_cannot_decide_what_a_group_reviews(direct, chat):
    assert (direct.support.queue(), direct.support.approve(chat["calls"][0]).status_code) == ([], 403)


def test_voting_twice_conflicts(direct, chat):
    direct.declare(rules=[{**REFUNDS, "approvals": 2}])
    assert [direct.finance.approve(chat["calls"][0]).status_code for _ in range(2)] == [200, 409]
    assert (len(direct.finance.queue()), len(direct.finance_2.queue())) == (0, 1)


def test_a_bad_decision_decides_nothing(direct, chat):
    for body, status in [
        ({}, 422),
        ({"decision": "maybe"}, 422),
        ({"decision": True}, 422),
        ({"decision": "approve", "argument": {"amount": 1}}, 422),
        ({"decision": "approve", "arguments": {}}, 422),
        ({"decision": "approve", "reason": "x" * 2001}, 422),
        ({"decision": "approve", "revision": 2}, 409),
        ({"decision": "approve", "revision": 0}, 409),
    ]:
        assert direct.finance.post(f"calls/{chat['calls'][0]['id']}/decision", **body).status_code == status, body
    assert (states(direct.support.wait(chat)), direct.ledger.calls) == (["pending"], [])


@pytest.mark.parametrize(("ran", "state"), [(True, "succeeded"), (False, "failed")])
def test_only_a_call_in_doubt_is_settled_and_only_by_true_or_false(direct, chat, ran, state):
    def settle(**body):
        return direct.finance.post(f"calls/{chat['calls'][0]['id']}/settle", **body)

    assert settle(ran=ran).status_code == 409
    direct.ledger.drop_next()
    direct.finance.approve(chat["calls"][0])
    assert states(direct.support.wait(chat)) == ["unknown"]
    assert [settle(**body).status_code for body in ({}, {"ran": "no"}, {"ran": None})] == [422] * 3
    assert settle(ran=ran, reason="Checked").json()["state"] == state
    assert settle(ran=ran).status_code == 409


def test_calls_keep_the_order_proposed_and_the_queue_is_paged(direct):
    def orders(calls):
        return [call["arguments"]["order_id"] for call in calls]

    direct.provider.script(Use(*(Tool("store", "refund_order", {"order_id": n, "amount": 1}) for n in (3, 1, 2))))
    assert orders(direct.support.ask()["calls"]) == [3, 1, 2]
    page = direct.finance.get("approvals?limit=2&offset=1")
    assert (orders(page["items"]), page["count"]) == ([1, 2], 3)
