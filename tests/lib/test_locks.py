"""What the locks refuse, which is the same on both databases. The races are in tests/races."""

from contextlib import suppress

import pytest
from django.db import transaction

from chatapp.accounts.models import User
from chatapp.audit import chain
from chatapp.audit.actions import record
from chatapp.audit.models import Entry
from chatapp.lib import locks

pytestmark = pytest.mark.usefixtures("transactional_db")


def change_policy():
    with locks.policy():
        pass


def write(action):
    record(action, User(pk=1))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda: None, change_policy),
        (lambda: locks.requester(10), lambda: locks.requester(9)),
        (lambda: locks.counters("budget", 1), lambda: locks.requester(1)),
        (lambda: locks.counters("limit", 1), lambda: locks.counters("budget", 2)),
        (lambda: locks.counters("budget", 2), lambda: locks.counters("budget", 1)),
        (lambda: locks.requester(1), lambda: locks.check_requester(2)),
        (lambda: None, lambda: write("thing.done")),
    ],
)
def test_a_lock_that_is_missing_upgraded_or_out_of_order_is_an_error(first, second):
    with locks.transaction():
        first()
        with pytest.raises(locks.LockError):
            second()


def test_a_lock_needs_a_transaction_and_ends_with_it():
    with locks.transaction():
        locks.requester(9)
        locks.requester(10)
        locks.counters("budget", 2, 1)
        locks.requester(9)  # It is held already, so this is in no wrong order.
        locks.check_requester(10)
    for step in (locks.requester, locks.check_requester):
        with pytest.raises(locks.LockError):
            step(9)


@pytest.mark.parametrize("opener", [locks.policy, transaction.atomic])
def test_a_transaction_that_runs_alone_has_every_lock_and_reads_its_own_audit_rows(opener):
    with opener(), locks.transaction():
        locks.counters("budget", 1)
        locks.requester(1)
        locks.check_requester(2)
        change_policy()
        write("thing.done")
        assert chain.head().row == 1


@pytest.mark.parametrize("savepoint", [locks.transaction, transaction.atomic])
def test_a_savepoint_that_is_rolled_back_loses_its_locks_and_audit_rows(savepoint):
    """This also fails if Django stops keeping its commit hooks in `run_on_commit`."""
    with locks.transaction():
        locks.requester(1)
        write("first")
        with suppress(ZeroDivisionError), savepoint():
            locks.requester(2)
            write("undone")
            raise ZeroDivisionError
        with pytest.raises(locks.LockError):
            locks.check_requester(2)
        with savepoint():
            write("second")
    assert [entry.action for entry in Entry.objects.all()] == ["first", "second"]
    assert chain.verify().row == 2


def test_a_transaction_that_is_rolled_back_appends_nothing():
    with locks.transaction():
        locks.requester(1)
        write("undone")
        transaction.set_rollback(True)
    assert chain.head() == chain.START
