from contextlib import suppress

import pytest
from django.contrib.auth.models import Group
from django.db.models import QuerySet

from chatapp.accounts.models import User
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Remembered

pytestmark = pytest.mark.django_db(transaction=True)


@Remembered
def members(group: str) -> QuerySet[User]:
    return User.objects.filter(groups__name=group)


@pytest.fixture
def finance():
    user = User.objects.create(username="reviewer")
    user.groups.add(group := Group.objects.create(name="Finance"))
    return group, user


def test_a_transaction_reads_once_and_the_next_one_again(finance):
    with locks.transaction():
        [first], [second] = members("Finance"), members("Finance")
        assert members("Support") == []
    with locks.transaction():
        [third] = members("Finance")
    assert first is second is not third is not members.first("Finance")


def test_a_write_to_another_table_leaves_it(finance):
    with locks.transaction():
        first = members.first("Finance")
        finance[0].permissions.clear()
        assert members.first("Finance") is first


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (lambda group, user: rows.change(user, username="auditor"), ["auditor"]),
        (lambda group, user: User.objects.update(username="auditor"), ["auditor"]),
        (lambda group, user: user.groups.clear(), []),
        (lambda group, user: rows.change(group, name="Audit"), []),
        (lambda group, user: group.user_set.add(*User.objects.bulk_create([User(username="b")])), ["b", "reviewer"]),
    ],
)
def test_a_write_to_any_of_its_tables_is_seen(finance, change, names):
    with locks.transaction():
        assert members("Finance")
        change(*finance)
        assert sorted(user.username for user in members("Finance")) == names


def test_what_a_savepoint_undid_is_forgotten(finance):
    with locks.transaction():
        with suppress(ZeroDivisionError), locks.transaction():
            finance[1].groups.clear()
            assert members("Finance") == []
            raise ZeroDivisionError
        assert members("Finance") == [finance[1]]


def test_what_was_read_before_a_lock_is_read_again(finance):
    with locks.transaction():
        before = members.first("Finance")
        locks.requester(1)
        assert members.first("Finance") is not before


def test_a_deed_is_done_once_unless_it_was_undone():
    with locks.transaction():
        with suppress(ZeroDivisionError), locks.transaction():
            assert locks.is_first("undone")
            raise ZeroDivisionError
        assert [locks.is_first(deed) for deed in ("undone", "other", "undone")] == [True, True, False]
    assert locks.is_first("undone")
