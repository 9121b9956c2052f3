import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.audit import chain
from chatapp.audit.actions import record
from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from tests.audit.conftest import sql

ROWS = 12
COLUMNS = ["at", "action", "actor_id", "subject_id", "facts", "previous", "hash"]
rows = st.integers(1, ROWS)
repeatedly = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


def write(count):
    for number in range(count):
        record("thing.done", User(pk=number), User(pk=7) if number % 2 else None, number=number, pair=(1, "é"))


@pytest.fixture
def log(db, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 5)
    write(ROWS)
    return chain.verify()


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def fault(*earlier):
    with pytest.raises(chain.Broken) as caught:
        chain.verify(*earlier)
    return caught.value


@repeatedly
@given(
    row=rows,
    column=st.sampled_from(COLUMNS),
    text=st.text(st.characters(codec="utf-8"), max_size=8) | st.sampled_from(["2026-13-45 00:00:00", "2020-01-01"]),
    number=st.integers(8, 99),
    kind=st.sampled_from(["text", "number", "bytes", "not UTF-8"]),
)
def test_any_altered_row_is_named(log, row, column, text, number, kind):
    value = {"text": "%s", "number": "%s", "bytes": "CAST(%s AS BLOB)", "not UTF-8": "CAST(x'ff' AS TEXT) || %s"}[kind]
    if connection.vendor == "postgresql":
        facts = "jsonb_set(facts::jsonb, '{number}', to_jsonb(%s::int))"
        value = {"at": "at + %s * interval '1 microsecond'", "actor_id": "%s", "facts": facts}.get(column, "%s::text")
        kind = "number"
    elif column == "facts":  # the database refuses what is not JSON
        value = "json_set(facts, '$.number', %s)"
    elif column == "actor_id":
        text += "x"  # SQLite would turn "7" into the same number
    with undone():
        sql(f"UPDATE audit_entry SET {column} = {value} WHERE id = %s", number if kind == "number" else text, row)
        assert str(fault()).startswith(f"Audit row {row} was altered")


@repeatedly
@given(one=rows, other=rows, how=st.sampled_from(["delete", "delete and renumber", "swap", "move to the end"]))
def test_any_deleted_or_reordered_row_is_named(log, one, other, how):
    with undone():
        if how == "swap" and one != other:
            for old, new in [(one, 0), (other, one), (0, other)]:
                sql("UPDATE audit_entry SET id = %s WHERE id = %s", new, old)
            assert fault().row == min(one, other)
        elif how == "move to the end":
            sql("UPDATE audit_entry SET id = %s WHERE id = %s", ROWS + 1, one)
            assert fault().row == one
        else:
            sql("DELETE FROM audit_entry WHERE id = %s", one)
            if how == "delete and renumber":
                # One statement would visit the rows in any order, and could move one onto a key that is still taken.
                for later in range(one + 1, ROWS + 1):
                    sql("UPDATE audit_entry SET id = %s WHERE id = %s", later - 1, later)
            assert fault(log).row == one


def test_only_an_earlier_head_shows_a_cut_tail_even_once_the_log_has_grown_again(log):
    sql("DELETE FROM audit_entry WHERE id > 9")
    assert chain.verify().row == 9
    assert "row 10 is missing: the log ends at row 9" in str(fault(log))
    write(5)
    assert "row 12 is not the given head" in str(fault(log))


def test_a_head_stays_valid_as_the_log_grows(log):
    write(3)
    assert chain.verify(chain.Head.parse(f" {log}\r\n".upper())).row == ROWS + 3
    with pytest.raises(Refused, match="is not a head"):
        chain.Head.parse(log.hash)


def test_a_genuine_row_from_another_copy_of_the_log_is_named(log):
    with undone():
        write(1)
        other = Entry.objects.last()
    write(2)
    sql("DELETE FROM audit_entry WHERE id = %s", other.id)
    other._state.adding = True
    other.save(force_insert=True)
    assert "row 14 does not follow" in str(fault())


def test_a_row_put_before_the_first_is_named(log):
    sql(f"INSERT INTO audit_entry (id, {', '.join(COLUMNS)}) SELECT 0, {', '.join(COLUMNS)} FROM audit_entry LIMIT 1")
    assert fault().row == 0


def test_writers_that_race_and_roll_back_leave_no_gap(transactional_db):
    def writer(_):
        for _ in range(10):
            write(1)
            with undone():
                write(2)
            with transaction.atomic():
                with undone():
                    write(1)
                write(1)
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(writer, range(6)))
    assert chain.verify().row == Entry.objects.count() == 120


def test_neither_writing_nor_verifying_needs_more_as_the_log_grows(db, monkeypatch, django_assert_num_queries):
    def peak():
        tracemalloc.start()
        chain.verify()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(chain, "BATCH", 50)
    write(100)
    short = peak()
    write(900)
    assert peak() < 2 * short
    with django_assert_num_queries(2):
        write(1)
