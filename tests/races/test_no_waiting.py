"""On PostgreSQL, one person's open transaction holds up nobody else's message, vote or call."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from chatapp.accounts.models import Use as Spent
from chatapp.calls import gate
from chatapp.chats.models import Turn
from chatapp.engine.response import generated_files
from chatapp.lib import locks
from tests.fakes.provider import Use
from tests.people import eventually, refund, refund_of, states
from tests.races.setting import answerers
from tests.usage.setting import answer_using, set_prices


def until(person, chat, is_reached):
    """`Person.wait` would wait for all jobs, and so also for the one that is held."""
    return eventually(lambda: is_reached(seen := person.look(chat)) and seen)


def is_idle(chat):
    return chat["state"] == "idle"


def refund_through_the_gate(person, reviewer):
    chat = person.start()
    [call] = until(person, chat, states)["calls"]
    assert reviewer.approve(call).status_code == 200
    return until(person, chat, is_idle)


@pytest.mark.parametrize("step", ["turn.started", "call.proposed", "call.vote", "call.running", "call.succeeded"])
def test_a_whole_turn_runs_while_another_persons_stands_still(team, race, step, monkeypatch):
    monkeypatch.setattr(gate, "SEND_WITHIN", timedelta(minutes=2))  # The claim that is held must not go stale.
    team.propose(refund_of(1))  # The first listing of a server pins its tools, which is a change of policy.
    Spent.objects.create(key="lapsed", expires_at=timezone.now() - timedelta(minutes=1))  # Both will clear this out.
    if step != "turn.started":
        team.provider.script(Use(refund))
    with race.holding(lambda: refund_through_the_gate(team.support, team.finance), at=step) as held:
        reply = team.browser("outsider").post("/chats/start/", {"text": "Hello"})
        until(team.outsider, {"id": reply["HX-Redirect"].split("/")[-2]}, is_idle)
        team.provider.script(Use(refund_of(5)))
        assert states(refund_through_the_gate(team.outsider, team.finance)) == ["succeeded"]
        if step == "turn.started":
            team.provider.script(Use(refund))
    team.settle()
    assert (states(held.result()), team.ledger.count("refund_order")) == (["succeeded"], 2)


def test_a_groups_budget_is_not_held_while_an_answer_is_stored(direct, race, monkeypatch):
    set_prices()
    direct.declare(budgets=[{"group": "Finance", "monthly": 1000}])
    direct.provider.script(answer_using(6), answer_using(6))
    keep = generated_files.keep
    monkeypatch.setattr(generated_files, "keep", lambda *args: race.pause() or keep(*args))
    first, second = answerers(direct, direct.finance, direct.finance_2)
    with race.holding(first):
        second()
        assert sorted(Turn.objects.values_list("state", flat=True)) == ["done", "running"]


@pytest.mark.parametrize("opener", [locks.policy, locks.transaction])
def test_a_process_that_stalls_holds_its_locks_for_a_limited_time(transactional_db, opener):
    settings = "SELECT current_setting('idle_in_transaction_session_timeout'), current_setting('lock_timeout')"
    with opener(), connection.cursor() as cursor:
        assert cursor.execute(settings).fetchone() == ("15s", "30s")
