"""Running totals, and the totals of the past, are held against adding up the calls one by one."""

import json
from datetime import timedelta
from decimal import Decimal
from random import Random

import pytest
from django.utils import timezone

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls import meters, states
from chatapp.calls.gate.facts import facts_of
from chatapp.calls.gate.history import counting_since
from chatapp.calls.models import Call, Meter, Run, Subtotal
from chatapp.calls.models.queries import approved_by
from chatapp.calls.review import backtest
from chatapp.lib import locks
from chatapp.policy.models import Rule
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.people import SMALL

CAPS = [
    {**SMALL, "name": f"Cap {per}", "effect": "deny", "when": "total.amount > 1e9", "per": per, "window": window}
    for per, window in (("requester", "1h"), ("everyone", "2h"), ("args.order_id", "3h"))
]
AMOUNTS = [1, 0.1, 0.2, -7, 1e300, 10**17 + 1, None]


def one_by_one(call, scope, only_declared, at, until):
    """The count, and the sum of the amounts if all are numbers."""
    others = counting_since(at - scope.window).filter(tool=call.tool, endpoint=call.endpoint).exclude(pk=call.pk)
    if until:
        others = others.filter(approved_by(until))
    if scope.per == "requester":
        others = others.filter(requester=call.requester)
    amounts = []
    for other in others:
        marks = other.basis.get("undeclared", {}) if only_declared else {}
        arguments = {name: value for name, value in other.arguments.items() if name not in marks}
        if not scope.path or str(arguments.get("order_id")) == str(call.arguments["order_id"]):
            amounts.append(arguments.get("amount") or 0)
    if any(isinstance(amount, str) for amount in amounts):
        return len(amounts), None
    return len(amounts), sum(int(Decimal(str(abs(amount))) * 10) for amount in amounts)


def through(history, call, scope, only_declared):
    sums = history.sums(scope, scope.key_of(call.arguments), only_declared)
    numerator, denominator = sums.amounts.get("amount", Decimal()).as_integer_ratio()
    return sums.count, None if sums.others["amount"] else numerator * 10 // denominator


def new_call(random, tools, people):
    person = random.choice(people)
    locks.requester(person.pk)
    call = states.draft(Run.objects.create(kind="hand", requester=person), random.choice(tools))
    amount = "five" if random.random() < 0.03 else random.choice(AMOUNTS)
    call.arguments_json = json.dumps({"order_id": random.choice([1, "1", 2]), "amount": amount})
    call.fingerprint, call.state = call.pk.hex, random.choice(["pending", "approved", "approved"])
    if random.random() < 0.2:
        call.basis = {"undeclared": {random.choice(["order_id", "amount"]): True}}
    if call.state == "pending" and random.random() < 0.3:
        call.restored_at = timezone.now()
    states.create(call)
    return call


def step_on(random, call):
    states.lock(call.pk)
    if call.state == "unknown":
        states.move(call, random.choice(["succeeded", "failed"]), settled=True)
    elif call.settled:
        states.answer(call, random.choice(["succeeded", "failed"]), "", "Late")
    elif call.state == "approved" and random.random() < 0.85:
        states.move(call, "running", started_at=timezone.now())
    elif call.state == "running" and random.random() < 0.1:
        states.take_back(call)
    elif call.state == "running":
        states.move(call, random.choice([*4 * ["succeeded"], "failed", "unknown", "needs_input"]))
    elif call.state in states.MOVES:
        states.move(call, random.choice(sorted(states.MOVES[call.state] - {"running"})))


@pytest.mark.parametrize(("seed", "few"), [(1, 0), (2, 3)])
def test_totals_equal_the_sum_of_the_calls_that_count_whatever_becomes_of_them(
    make_team, clock, monkeypatch, seed, few
):
    monkeypatch.setattr(meters, "FEW", few)
    team, random = make_team(rules=CAPS), Random(seed)
    team.run(refresh_tools(Server.objects.get()))
    team.run(jobs.stop())
    tools = [Server.objects.get().tools.get(name=name) for name in (*4 * ["refund_order"], "echo")]
    people, rules, calls = list(User.objects.order_by("pk")[:2]), list(Rule.objects.all()), []
    for number in range(330):
        clock.shift(timedelta(minutes=random.choice([0, 0, 1, 2, 9, -1 if number < 200 else 0])))
        unfinished = [call for call in calls if call.state in states.MOVES or (call.settled and not call.late_answer)]
        with locks.transaction():
            if len(unfinished) < 5:
                calls.append(new_call(random, tools, people))
            else:
                step_on(random, random.choice(unfinished))
        judged = random.choice([call for call in unfinished if call.state in Call.OPEN] or [None])
        if not judged or judged.tool == "echo" or number % 2:
            continue
        with locks.transaction():
            states.lock(judged.pk)
            facts = facts_of(judged)
            for scope, only_declared in [(rule.scope, each) for rule in rules for each in (False, True)]:
                expected = one_by_one(judged, scope, only_declared, facts.later, judged.approved_at)
                assert through(facts.history, judged, scope, only_declared) == expected, (number, scope)
    assert (Meter.objects.count(), Subtotal.objects.exists()) == (4, True)

    clock.shift(timedelta(days=1))
    with locks.transaction():
        last = new_call(random, tools[:1], people)
        for rule in rules:
            through(facts_of(last).history, last, rule.scope, False)
    assert not Subtotal.objects.filter(meter__requester=None).exists()


def test_the_past_is_added_up_as_it_stood_for_each_call(make_team, clock):
    team, random = make_team(rules=CAPS), Random(3)
    team.run(refresh_tools(Server.objects.get()))
    team.run(jobs.stop())
    tools, people = list(Server.objects.get().tools.filter(name="refund_order")), list(User.objects.order_by("pk")[:2])
    calls, rules = [], list(Rule.objects.all())
    for _ in range(160):
        clock.shift(timedelta(minutes=random.choice([0, 1, 2, 20])))
        unfinished = [call for call in calls if call.state in states.MOVES]
        with locks.transaction():
            if len(unfinished) < 4:
                calls.append(new_call(random, tools, people))
            else:
                step_on(random, random.choice(unfinished))
    calls.reverse()
    versions_then = backtest._look_back(calls, rules)
    for call in calls:
        history = versions_then(call)[0].history
        for scope, only_declared in [(rule.scope, each) for rule in rules for each in (False, True)]:
            expected = one_by_one(call, scope, only_declared, call.created_at, call.created_at)
            assert through(history, call, scope, only_declared) == expected
        own = counting_since(call.created_at - timedelta(hours=1)).filter(requester=call.requester)
        assert (
            len(history.recent(timedelta(hours=1)))
            == own.filter(approved_by(call.created_at)).exclude(pk=call.pk).count()
        )
