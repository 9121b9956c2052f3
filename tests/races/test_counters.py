"""What several people's work counts together: budgets, rate limits and the audit chain."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from chatapp import jobs
from chatapp.accounts import limits
from chatapp.accounts.models import Use, User
from chatapp.audit import chain
from chatapp.audit.actions import record
from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.lib import locks
from tests.people import refund
from tests.races.conftest import on_own_connection
from tests.races.setting import answerers, logged
from tests.usage.setting import answer_using, set_prices


@pytest.mark.parametrize(
    ("holder", "second"), [({"user": "finance-1"}, "finance"), ({"group": "Finance"}, "finance_2")]
)
def test_answers_that_use_up_a_budget_together_say_so_once(direct, race, holder, second):
    set_prices()
    direct.declare(budgets=[{**holder, "monthly": 10}])
    direct.provider.script(answer_using(6000), answer_using(6000))
    race(*answerers(direct, direct.finance, getattr(direct, second)), at="response.complete")
    assert logged("budget.warning", "budget.stopped") == ["budget.stopped"]


def test_two_messages_at_once_do_not_pass_a_limit_of_one(direct, race, settings):
    settings.MESSAGES_PER_MINUTE = 1
    paths = [f"conversations/{direct.support.post('conversations').json()['id']}/messages" for _ in range(2)]
    replies = race(*(partial(direct.support.post, path, text="Hello") for path in paths), at="turn.started")
    direct.settle()
    assert [reply.status_code for reply in replies] == [202, 429]


def test_two_guesses_at_once_do_not_pass_a_limit_of_one(race):
    limit = limits.Limit(("guesses",), 1, limits.HOUR, "Too many.")

    @locks.transaction()
    def guess():
        limits.spend(limit)
        race.pause()

    with pytest.raises(limits.TooOften):
        race(guess, guess)
    assert Use.objects.count() == 1


@locks.transaction()
def write(user_id, subject):
    locks.requester(user_id)
    record("thing.begun", subject)
    record("thing.done", subject)


def test_a_writer_that_has_read_the_head_appends_before_the_next_reads_it(race, monkeypatch):
    read_head = chain.head

    def head():
        found = read_head()
        race.pause()
        return found

    monkeypatch.setattr(chain, "head", head)
    race(partial(write, 1, User(pk=1)), partial(write, 2, User(pk=2)))
    assert list(Entry.objects.values_list("id", "subject_id")) == [(1, "1"), (2, "1"), (3, "2"), (4, "2")]


def test_many_writers_leave_no_fork_no_gap_and_no_wrong_step(direct, race):
    direct.propose(refund)
    direct.run(jobs.stop())
    call, before = Call.objects.get(), chain.head().row
    writes = [partial(write, call.requester_id, call), *(partial(write, -pk, User(pk=pk)) for pk in (1, 2))] * 20
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(on_own_connection, writes))
    assert chain.verify().row == before + 120
    steps = list(Entry.objects.filter(subject_id=str(call.pk)).values_list("facts__step", flat=True))
    assert steps == list(range(1, 43))
