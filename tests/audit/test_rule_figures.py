"""Waits and denial rates by rule, on the page and in the API."""

import math
import random
import statistics
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision, Requirement, Run
from chatapp.calls.review import activity, rule_figures
from chatapp.policy.actions import delete_rule, save_rule
from chatapp.policy.models import Rule
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, READS


def figures(person, query=""):
    return {row["name"]: row for row in person.get(f"activity/rules?{query}")["items"]}


def counts(row):
    return {name: row[name] for name in ("calls", *rule_figures.OUTCOMES) if row[name]}


def asker(team):
    agent = new_agent()

    def ask(amount, tool="refund_order"):
        arguments = {"order_id": 1, "amount": amount} if tool == "refund_order" else {"text": str(amount)}
        return {"id": str(call_as(team, agent, tool, **arguments).pk)}

    return ask


def test_each_call_has_one_outcome_and_only_decided_ones_have_a_wait(direct, clock):
    ask = asker(direct)
    ask(1)
    clock.shift(timedelta(days=2))
    direct.sweep()
    direct.support.post(f"calls/{ask(2)['id']}/withdraw")
    for minutes, decide in ((10, direct.finance.approve), (20, direct.finance.deny), (90, direct.finance.approve)):
        call = ask(minutes)
        clock.shift(timedelta(minutes=minutes))
        assert decide(call).status_code == 200
        direct.settle()
    ask(3)
    direct.support.approve(ask(4, "echo"), grant="always")
    ask(5, "echo")
    call_as(direct, new_agent(), "get_order", order_id=1)

    refunds, unmatched = figures(direct.admin).values()
    assert counts(refunds) == {"calls": 6, "approved": 2, "denied": 1, "expired": 1, "waiting": 1, "withdrawn": 1}
    assert (refunds["denial_rate"], refunds["median_wait"] // 60, refunds["p90_wait"] // 60) == (1 / 3, 20, 90)
    assert (unmatched["rule_id"], unmatched["name"], unmatched["deleted"]) == (None, None, False)
    assert counts(unmatched) == {"calls": 2, "approved": 1, "granted": 1}
    page = direct.browser("admin").get("/activity/rules/").text
    assert [text for text in ("33.3%", "1 h 30 min", "No rule", "nine in ten") if text not in page] == []

    direct.declare(users=[{"username": "auditor", "auditor": True}])
    seen = {name: list(figures(direct.person(name))) for name in ("support", "finance-1", "outsider", "auditor")}
    assert seen == {
        "support": ["Refunds", None],
        "finance-1": ["Refunds"],
        "outsider": [],
        "auditor": ["Refunds", None],
    }
    assert "No call has needed an approval yet" in direct.browser("outsider").get("/activity/rules/?since=").text
    assert direct.browser("auditor").get("/activity/rules/").text.count('scope="row"') == 2


def test_a_rule_counts_a_call_once_through_stages_new_names_and_its_deletion(make_team):
    team, admin = make_team(rules=[READS, LARGE]), User.objects.get(username="admin")
    path = {"name": "Path", "server": "store", "tool": "refund_order", "effect": "ask"}
    team.declare(rules=[path | {"stages": [{"reviewers": "Finance"}, {"reviewers": "Finance"}]}])
    ask = asker(team)
    call = ask(900)
    team.finance.approve(call)
    team.finance_2.approve(call)
    rule = Rule.objects.get(name="Path")
    rule.name = "<b>Route"
    save_rule(rule, admin)
    assert figures(team.admin)["<b>Route"]["calls"] == 1
    team.finance.deny(ask(5))

    def listed():
        return {name: (row["deleted"], counts(row)) for name, row in figures(team.admin).items()}

    both, large = {"calls": 2, "approved": 1, "denied": 1}, {LARGE["name"]: (False, {"calls": 1, "approved": 1})}
    assert listed() == {"<b>Route": (False, both), **large}
    delete_rule(rule, admin)
    assert listed() == {"<b>Route": (True, both), **large}
    assert "&lt;b&gt;Route" in team.browser("admin").get("/activity/rules/").text


def test_activitys_filters_choose_the_calls(direct):
    ask = asker(direct)
    direct.finance.deny(old := ask(777))
    ask(2)
    Call.objects.filter(pk=old["id"]).update(created_at=datetime(2020, 3, 1, 23, 59, 59, tzinfo=UTC))
    for query, expected in {
        "": [2],
        "since=2020-03-01&until=2020-03-01": [1],
        "since=2020-03-02": [1],
        "until=2020-02-29": [],
        "q=777+denied+refund": [1],
        "decided_by=finance-1&server=store&tool=Refund+order&origin=agent": [1],
        "requester=admin": [],
    }.items():
        for person in (direct.admin, direct.finance):
            assert [row["calls"] for row in figures(person, query).values()] == expected, query
    browser = direct.browser("admin")
    assert [browser.get(f"/activity/rules/{query}").context["rules"][0].calls for query in ("", "?since=")] == [1, 2]
    assert "No call matches" in browser.get("/activity/rules/?until=2020-02-29").text
    reply = browser.get("/activity/rules/?since=2021-01-02&until=2021-01-01")
    assert (reply.status_code, "is after the last" in reply.text, 'value="2021-01-02"' in reply.text) == (
        422,
        True,
        True,
    )
    with CaptureQueriesContext(connection) as made:
        assert 'href="/activity/rules/?server=store"' in browser.get("/activity/?server=store").text
    assert not [query for query in made if "ROW_NUMBER" in query["sql"]]


@pytest.mark.django_db
def test_the_database_finds_the_same_waits_as_sorting_them_here():
    chance, start = random.Random(20), datetime(2026, 1, 1, tzinfo=UTC)
    run, waits = Run.objects.create(kind=Run.Kind.AGENT), {}
    for rule, size in enumerate([1, 2, 3, 9, 10, 11, 20, 31], 1001):
        waits[rule] = sorted(chance.choice([0, 60, chance.randrange(10**8) / 1000]) for _ in range(size))
        for wait in chance.sample(waits[rule], size):
            at = start + timedelta(milliseconds=chance.randrange(10**9))
            state, field = chance.choice([("denied", "finished_at"), ("expired", "approved_at")])
            call = Call.objects.create(run=run, state=state, created_at=at, **{field: at + timedelta(seconds=wait)})
            Decision.objects.create(call=call, revision=1, approve=state != "denied")
            for key in (f"{rule}.{chance.randrange(1, 12)}", Requirement.CONFIRMATION):
                Requirement.objects.create(call=call, rule_key=key)
        granted = {"state": "succeeded", "basis": {"grant": 1}, "created_at": start, "approved_at": start}
        Requirement.objects.create(call=Call.objects.create(run=run, **granted), rule_key=f"{rule}.1")
    found = {row.rule_id: row for row in rule_figures.by_rule(User(is_superuser=True), activity.Filters())}
    assert set(found) == set(waits)
    for rule, took in waits.items():
        expected = statistics.median(took), took[math.ceil(len(took) * 9 / 10) - 1]
        row = found[rule]
        assert (row.median_wait.total_seconds(), row.p90_wait.total_seconds()) == pytest.approx(expected, abs=1e-4)
        assert (row.calls, row.granted, row.expired) == (len(took) + 1, 1, 0)
