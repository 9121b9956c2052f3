"""Many calls decided in one request, and the queue's filters."""

from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.db import OperationalError, connection

from chatapp.accounts import keyed_requests
from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.calls.models import Call, Decision
from chatapp.calls.review import actions, bulk
from tests.api.test_idempotency import Program
from tests.fakes.provider import Tool, Use
from tests.people import REFUNDS, refund, refund_of


def waiting(team, *tools):
    team.provider.script(Use(*tools))
    return team.support.ask()["calls"]


def seen(calls):
    return [{"id": call["id"], "revision": call["revision"]} for call in calls]


def decide(person, calls, decision="approve", **body):
    reply = person.post("decisions", decision=decision, calls=seen(calls), **body)
    assert reply.status_code == 200, reply.content
    assert [item["id"] for item in reply.json()["items"]] == [call["id"] for call in calls]
    return reply.json()["items"]


def statuses(items):
    return [item["status"] for item in items]


def refunded(team):
    team.settle()
    return sorted(arguments["amount"] for _, arguments in team.ledger.calls)


@pytest.mark.slow
def test_two_hundred_calls_are_decided_in_one_action_and_each_runs_once(direct):
    for start in range(1, 201, 40):
        waiting(direct, *map(refund_of, range(start, start + 40)))
    calls = direct.finance.get("approvals?limit=200")["items"]
    assert statuses(decide(direct.finance, calls, reason="Checked")) == [200] * 200
    assert refunded(direct) == list(range(1, 201))
    assert Decision.objects.filter(reason="Checked", call__state="succeeded").count() == 200
    assert "finance-1" in direct.finance.request("GET", f"calls/{calls[-1]['id']}/receipt", None).text


def test_each_call_has_its_own_status_and_none_stops_the_others(direct):
    direct.declare(rules=[REFUNDS, {**REFUNDS, "name": "Noted", "when": "args.amount == 5", "require_note": True}])
    decided, stale, noted, good = waiting(direct, *map(refund_of, (1, 2, 5, 3)))
    [private] = waiting(direct, Tool("store", "echo", {"text": "Hello"}))
    direct.finance_2.deny(decided)
    missing = {"id": str(uuid4()), "revision": 1}
    items = decide(direct.finance, [decided, stale | {"revision": 2}, noted, private, missing, good, good])
    assert statuses(items) == [409, 409, 422, 404, 404, 200, 409]
    assert [item["state"] for item in items[:5]] == ["denied", "pending", "pending", None, None]
    assert (items[3]["detail"], items[5]["detail"]) == (items[4]["detail"], None)
    assert "finance-2" in items[0]["detail"]
    assert statuses(decide(direct.support, [stale])) == [403]
    assert refunded(direct) == [3]


def test_a_fault_in_one_vote_leaves_the_others(direct, monkeypatch):
    calls, ordinary = waiting(direct, refund_of(1), refund_of(2)), actions.decide

    def faulty(call, *more, **named):
        if call.arguments["amount"] == 1:
            raise RuntimeError("A bug")
        ordinary(call, *more, **named)

    monkeypatch.setattr(actions, "decide", faulty)
    assert (statuses(decide(direct.finance, calls)), refunded(direct)) == ([500, 200], [2])


@contextmanager
def outage_after_one_vote(monkeypatch):
    """Every later query of this thread fails."""
    ordinary, cast = actions.decide, []

    def counted(call, *more, **named):
        ordinary(call, *more, **named)
        cast.append(call)

    def execute(run, *query):
        if cast:
            raise OperationalError("database is locked")
        return run(*query)

    with monkeypatch.context() as patch, connection.execute_wrapper(execute):
        patch.setattr(actions, "decide", counted)
        yield


def test_an_outage_hides_no_vote_and_a_repeat_with_its_key_casts_none(direct, monkeypatch):
    calls, program = waiting(direct, *map(refund_of, (1, 2, 3))), Program("finance-1")
    body = {"decision": "approve", "calls": seen(calls)}
    with outage_after_one_vote(monkeypatch):
        items = program.send("decisions", body).json()["items"]
    assert [(item["status"], item["state"]) for item in items] == [(200, None), (503, None), (503, None)]
    monkeypatch.setattr(keyed_requests, "WAIT_SECONDS", 0)
    assert (program.send("decisions", body).status_code, refunded(direct)) == (409, [1])
    assert statuses(program.send("decisions", body, key="key-2").json()["items"]) == [409, 200, 200]
    assert refunded(direct) == [1, 2, 3]


def test_an_outage_hides_no_vote_from_the_table(direct, monkeypatch):
    ticks = [f"{call['id']}:1" for call in waiting(direct, *map(refund_of, (1, 2, 3)))]
    browser = direct.browser("finance-1")
    with outage_after_one_vote(monkeypatch):
        answer = browser.post("/approvals/decisions/", {"decision": "approve", "call": ticks}).text
    assert ("You approved 1 call." in answer, answer.count("database is unavailable")) == (True, 2)
    assert refunded(direct) == [1]


def test_one_person_listing_a_call_twice_is_not_two_people(direct):
    direct.declare(rules=[{**REFUNDS, "approvals": 2}])
    calls = waiting(direct, refund)
    assert [(item["status"], item["state"]) for item in decide(direct.finance, calls * 2)] == [
        (200, "pending"),
        (409, "pending"),
    ]
    assert (statuses(decide(direct.finance_2, calls)), refunded(direct)) == ([200], [640])


def test_a_call_that_must_be_opened_can_be_denied_in_bulk_but_approved_only_alone(direct):
    def because(reason, amount):
        return Tool("store", "refund_order", {"order_id": 1, "amount": amount, "reason": reason})

    reasons = ["x" * (bulk.LONGEST_VALUE + 1), "Two\nlines", "Late\u202e", "The parcel came wet, says a@example.com."]
    calls = waiting(direct, *(because(reason, at) for at, reason in enumerate(reasons)))
    twins = [*waiting(direct, refund), *waiting(direct, refund)]
    items = decide(direct.finance, calls + twins)
    assert statuses(items) == [409, 409, 409, 200, 409, 409]
    for item, why in zip(items, ["too long", "several lines", "hidden", None, "identical", "identical"], strict=True):
        assert why in item["detail"] if why else item["detail"] is None
    assert direct.finance.approve(calls[0]).status_code == 200
    assert {item["state"] for item in decide(direct.finance, calls[1:3] + twins, "deny", reason="No")} == {"denied"}
    assert (refunded(direct), Call.objects.filter(reason="No").count()) == ([0, 3], 4)


@pytest.mark.parametrize(
    ("arguments", "fits"),
    [
        ({}, True),
        ({"to": "a@example.com", "urgent": True, "cc": None, "tags": [], "text": "x" * 200}, True),
        ({"tags": ["a"]}, False),
        ({"address": {"city": "York"}}, False),
        ({"number": 10**200}, False),
        ({"x" * 61: 1}, False),
        (dict.fromkeys("abcdefghi", 1), False),
    ],
)
def test_what_fits_the_table(arguments, fits):
    assert (not bulk.why_call_does_not_fit(arguments)) == fits


def test_a_total_that_the_batch_moves_holds_for_its_later_calls(direct):
    direct.declare(rules=[REFUNDS])
    calls = waiting(direct, *map(refund_of, (60, 61, 62)))
    cap = {"name": "Cap", "server": "store", "tool": "refund_order", "effect": "deny"}
    direct.declare(rules=[REFUNDS, {**cap, "when": "total.amount > 130", "window": "24h"}])
    assert statuses(decide(direct.finance, calls)) == [200, 200, 409]
    assert refunded(direct) == [60, 61]


def test_a_bad_request_decides_nothing(direct):
    [call] = seen(waiting(direct, refund))
    for change in [
        {"calls": []},
        {"calls": [call] * 201},
        {"calls": [call, {"id": call["id"]}]},
        {"calls": [call, {"id": "1", "revision": 1}]},
        {"calls": [call | {"arguments": {}}]},
        {"decision": "maybe"},
        {"reason": "x" * 2001},
    ]:
        assert direct.finance.post("decisions", **{"decision": "approve", "calls": [call]} | change).status_code == 422
    assert not Decision.objects.exists()


def test_it_needs_the_scope_to_decide_and_no_other(direct):
    body, program = {"decision": "deny", "calls": seen(waiting(direct, refund))}, Program("finance-1")
    for scopes, status in [(["read", "chat", "manage"], 403), (["decide"], 200)]:
        token = create_token(User.objects.get(username="finance-1"), scopes=scopes)
        program.headers = {"Authorization": f"Bearer {token}"}
        assert program.send("decisions", body).status_code == status


def test_a_repeat_with_its_key_gets_the_first_statuses_and_the_present_states(direct):
    first, second = waiting(direct, refund_of(1), refund_of(2))
    program, body = Program("finance-1"), {"decision": "approve", "calls": seen([first, second | {"revision": 2}])}
    assert statuses(program.send("decisions", body).json()["items"]) == [200, 409]
    direct.finance.deny(second)
    direct.settle()
    again = program.send("decisions", body).json()["items"]
    assert [(item["status"], item["state"]) for item in again] == [(200, "succeeded"), (409, "denied")]
    assert refunded(direct) == [1]


def test_approvals_have_the_filters_of_the_queue(direct):
    direct.declare(rules=[REFUNDS, {**REFUNDS, "name": "Echoes", "tool": "echo"}])
    waiting(direct, refund_of(1), refund_of(2), Tool("store", "echo", {"text": "Hello"}))
    browser = direct.browser("finance-1")
    for query, count in {
        "tool=": 3,
        "tool=echo": 1,
        "server=store&tool=refund_order&requester=support&state=pending": 2,
        "server=other": 0,
        "requester=admin": 0,
        "state=unknown": 0,
        "tool=%00": 0,
    }.items():
        found = direct.finance.get(f"approvals?{query}")
        listed = [str(card.call.pk) for card in browser.get(f"/approvals/?{query}").context["rows"]]
        assert ([call["id"] for call in found["items"]], found["count"]) == (listed, count), query


def test_stages_keep_their_order_in_bulk(direct):
    rule = {name: value for name, value in REFUNDS.items() if name != "reviewers"}
    direct.declare(
        users=[{"username": "outsider", "groups": ["Leads"]}],
        rules=[{**rule, "stages": [{"reviewers": "Leads"}, {"reviewers": "Finance"}]}],
    )
    calls = waiting(direct, refund_of(1), refund_of(2))
    assert statuses(decide(direct.finance, calls)) == [404, 404]
    assert [item["state"] for item in decide(direct.outsider, calls)] == ["pending", "pending"]
    assert (statuses(decide(direct.finance, calls)), refunded(direct)) == ([200, 200], [1, 2])
