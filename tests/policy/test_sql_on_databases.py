"""sql() against real databases, where the statements run with every right."""

import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import psycopg
import pytest
from hypothesis import given, settings

from chatapp.policy.errors import Unclear
from chatapp.policy.sql import count_query, read, vocabulary
from tests.policy.sql_databases import TRAPS, WatchedPostgreSQL, WatchedSQLite
from tests.policy.sql_generator import make_up_change, statements
from tests.policy.sql_samples import CHANGES, REPORTS
from tests.services import Missing, PostgreSQL

# Wherever an expression can start, and so a keyword before a bracket is a call.
PLACES = [
    "SELECT {} FROM orders",
    "SELECT 1, {} FROM orders",
    "SELECT DISTINCT ON (id) {} FROM orders",
    "SELECT 1 FROM orders WHERE NOT {} = 1",
    "SELECT 1 FROM orders WHERE 1 BETWEEN SYMMETRIC {} AND 2",
    "SELECT 1 FROM orders, {}",
    "SELECT 1 FROM orders CROSS JOIN {}",
    "SELECT 1 FROM orders JOIN customers c(a) ON {} > 0",
    "SELECT 1 FROM orders ORDER BY {}",
    "SELECT 1 FROM orders GROUP BY status, {}",
    "SELECT sum(id) OVER (PARTITION BY {}) FROM orders",
]


@pytest.fixture(scope="module")
def postgres():
    try:
        with PostgreSQL() as server, closing(WatchedPostgreSQL(server)) as database:
            yield database
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    with closing(WatchedSQLite(tmp_path_factory.mktemp("sqlite"))) as database:
        yield database


@pytest.fixture(params=["postgres", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


def run_if_read(database, text):
    """Holds a read to both promises, and says what became of the text."""
    try:
        reading = read(text, database.dialect)
    except Unclear:
        return "refused"
    if reading.kind != "read":
        return "refused"
    outcome = database.run(text)
    assert outcome.changed == [], text
    assert outcome.tables <= set(reading.tables), text
    if outcome.ran:
        return "ran"
    return "failed"


def test_nothing_classed_as_a_read_changes_anything_or_hides_a_table(database):
    results = Counter()

    @settings(max_examples=600)
    @given(statements(database.dialect))
    def check(text):
        results[run_if_read(database, text)] += 1

    check()
    assert results["ran"] > 200
    assert results["refused"] > 100


MORE_ORDERS = """
    INSERT INTO orders (id, total, status) VALUES (3, 8, NULL), (4, 9, 'Paid'), (5, NULL, 'paid'), (6, 11, 'open')
"""


def count_and_rowcount(database, query, text):
    """None if the database refuses the statement. What the statement does is undone."""
    execute = database.connection.execute
    execute("BEGIN")
    try:
        execute(MORE_ORDERS)
        execute("SAVEPOINT untouched")
        try:
            cursor = execute(text)
            touched = len(cursor.fetchall()) if cursor.description else cursor.rowcount
        except (psycopg.Error, sqlite3.Error):
            return None
        execute("ROLLBACK TO untouched")
        return execute(query).fetchall(), [(touched,)]
    finally:
        execute("ROLLBACK")
        database.before = database.state()


def test_a_count_query_changes_nothing_and_gives_the_number_of_rows_that_its_statement_touches(database):
    random, results = Random(19), Counter()
    for _ in range(300):
        text = make_up_change(random, database.dialect)
        query = count_query(text, database.dialect)
        if not query:
            results["no count"] += 1
            continue
        outcome = database.run(query)
        assert (outcome.changed, outcome.tables - {"orders"}) == ([], set()), text
        if outcome.ran and (both := count_and_rowcount(database, query, text)):
            assert both[0] == both[1], text
            results[both[0][0][0]] += 1
    assert results.pop("no count") > 30
    assert (set(results), results.total() > 150) == (set(range(7)), True)


def test_a_count_query_does_not_call_a_function_that_is_written_like_a_column(postgres):
    text = "DELETE FROM orders o WHERE o.wipe < 0"
    assert "sequences" in postgres.run(text).changed
    assert postgres.run(count_query(text, "postgres")).changed == []


def test_ordinary_reports_are_reads_that_really_run(database):
    assert [text for text in REPORTS[database.dialect] if run_if_read(database, text) != "ran"] == []


def test_each_handwritten_change_is_noticed_and_is_no_read(database):
    noticed = set()
    for text in CHANGES[database.dialect]:
        changed = database.run(text.replace("{folder}", str(database.folder))).changed
        assert changed, text
        assert read(text, database.dialect).kind != "read", text
        noticed.update(changed)
    assert noticed == set(database.state())


def test_the_tables_that_a_statement_opens_are_noticed(database):
    assert database.run("SELECT 1 FROM orders WHERE id IN (SELECT id FROM salaries)").tables == {"orders", "salaries"}


def test_a_function_that_is_named_like_a_keyword_never_runs_in_a_read(database):
    assert set(vocabulary.UNRESERVED[database.dialect]) - set(TRAPS) <= {"overlaps"}  # a built-in function
    results = Counter(run_if_read(database, place.format(f"{name}(id)")) for name in TRAPS for place in PLACES)
    assert results["refused"] > 200


def test_a_server_that_takes_backslashes_for_escapes_hides_nothing_in_a_string(postgres):
    text = r"SELECT '\''; DELETE FROM salaries; --'"
    assert postgres.run(text).changed == []
    postgres.reset(standard_strings=False)
    assert "rows" in postgres.run(text).changed
    assert read(text, "postgres").kind == "other"


def test_each_listed_function_is_built_into_postgresql_and_not_volatile(postgres):
    """A name that is not built in would be free for a function that writes."""
    execute = postgres.connection.execute
    built_in = "SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace"
    functions = {name for (name,) in execute(built_in)}
    volatile = {name for (name,) in execute(f"{built_in} AND provolatile = 'v'")}
    keywords = {word for (word,) in execute("SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'C')")}
    types = {name for (name,) in execute("SELECT typname FROM pg_type WHERE oid < 16384")}

    listed = vocabulary.FUNCTIONS["postgres"]
    assert listed - functions - keywords == set()
    assert vocabulary.RESERVED["postgres"] - keywords == set()
    assert vocabulary.POSTGRES_TYPES - types - keywords == {"double"}
    sizes = {name for name in listed if name.endswith("_size")}
    assert listed & volatile - sizes == {"clock_timestamp", "gen_random_uuid", "random", "timeofday"}
