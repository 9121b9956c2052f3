import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from chatapp.policy import sql
from chatapp.policy.errors import Unclear
from chatapp.policy.sql import DIALECTS, LONGEST, Reading, lexing, parsing, read
from tests.policy.sql_samples import CHANGES, REPORTS


@pytest.mark.parametrize("dialect", DIALECTS)
def test_ordinary_reports_are_reads(dialect):
    assert [text for text in REPORTS[dialect] if read(text, dialect).kind != "read"] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_statements_that_change_something_are_not_reads(dialect):
    assert [text for text in CHANGES[dialect] if read(text, dialect).kind == "read"] == []


@pytest.mark.parametrize(
    ("dialect", "text", "kind", "tables", "all_rows"),
    [
        ("postgres", "INSERT INTO a VALUES (nextval('s')) ON CONFLICT (id) DO UPDATE SET n = 1", "write", "a", False),
        ("postgres", "UPDATE a SET (n, m) = (1, 2) FROM b WHERE a.id = $1 RETURNING *", "write", "a b", False),
        ("postgres", "WITH gone AS (DELETE FROM a RETURNING *) SELECT * FROM gone", "write", "a", True),
        ("postgres", "MERGE INTO a USING b ON x WHEN NOT MATCHED THEN INSERT (id) VALUES (1)", "write", "a b", False),
        ("postgres", "MERGE INTO a USING b ON a.id = b.id WHEN MATCHED THEN UPDATE SET n = 1", "write", "a b", False),
        ("postgres", "MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE", "write", "a b", True),
        ("postgres", "MERGE INTO a USING b ON x = y WHEN NOT MATCHED BY SOURCE THEN DELETE", "write", "a b", True),
        ("postgres", "TRUNCATE a, b", "write", "a b", True),
        ("postgres", "SELECT * FROM a x FOR UPDATE OF x", "write", "a", False),
        ("postgres", "EXPLAIN ANALYZE DELETE FROM a", "write", "a", True),
        ("postgres", "EXPLAIN DELETE FROM a", "read", "a", False),
        ("postgres", "SELECT * INTO b FROM a", "schema", "a b", False),
        ("postgres", "CREATE TABLE a (id serial, n int REFERENCES b (id) ON DELETE CASCADE)", "schema", "a b", False),
        ("postgres", "CREATE INDEX i ON a USING btree (lower(name))", "schema", "a", False),
        ("postgres", "ALTER TABLE a DROP CONSTRAINT positive", "schema", "a", False),
        ("mysql", "REPLACE INTO a (id) VALUES (?)", "write", "a", False),
        ("mysql", "INSERT INTO a (id) VALUES (1) ON DUPLICATE KEY UPDATE id = VALUES(id)", "write", "a", False),
        ("mysql", "UPDATE a SET n = 1 WHERE id = 7 || 1", "write", "a", True),
        ("mysql", "EXPLAIN ANALYZE DELETE FROM a", "write", "a", True),
        ("mysql", "VALUES ROW(1, 2), ROW(3, 4)", "read", "", False),
        ("mysql", "DESCRIBE a", "read", "a", False),
        ("sqlite", "INSERT OR REPLACE INTO a DEFAULT VALUES", "write", "a", False),
        ("sqlite", "PRAGMA table_info('a')", "read", "a", False),
    ],
)  # fmt: skip
def test_a_statement_has_a_kind_and_tables(dialect, text, kind, tables, all_rows):
    assert read(text, dialect) == Reading(kind, 1, tuple(tables.split()), all_rows)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_named_placeholder_is_a_value(dialect):
    text = "SELECT lower(:b) FROM a WHERE b=:b AND c IN (:c,:d) AND e > CAST(:e AS date) AND f = '10:30' LIMIT :n"
    assert read(text, dialect) == Reading("read", 1, ("a",), False, ("b", "c", "d", "e", "n"))
    assert read("UPDATE a SET b = b - :b WHERE id = :id", dialect) == Reading("write", 1, ("a",), False, ("b", "id"))
    for where in (":a = :a", ":a", ":a IS NULL OR id = :a", ":a < :b"):
        assert read(f"DELETE FROM a WHERE {where}", dialect).all_rows is True, where


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_placeholder_is_nothing_but_a_value(dialect):
    texts = ["SELECT * FROM :a", "SELECT :a(1)", "SELECT :a (1)", "SELECT :a :b", ":a", "SELECT 1; :a", "SELECT 'a' :b"]
    assert [text for text in texts if read(text, dialect).kind != "other"] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_placeholder_is_listed_whose_value_could_be_pasted_between_quotes(dialect):
    for more in ("':a'", "':b'", "1 /* :a */", "1 -- :a", '":a"', "'%(a)s'", "'${a}'", "'@a'", "'x:a'", "'::ab'"):
        reading = read(f"SELECT :a, {more}", dialect)
        assert (reading.kind, reading.placeholders) == ("read", ()), more


def test_postgresql_keeps_its_slices_and_casts():
    text = "SELECT b[1:n], b[:n], b[abs(1):abs(n)], b::text, ARRAY[:c, :d], date :e FROM a"
    assert read(text, "postgres").kind == "read"
    values = ["b[:wipe(1)]", "b[:wipe (1)]", "b[:wiping '1']", "b[:n .lo_unlink]", "wiping :c", "string :c", "1-:c"]
    assert [value for value in values if read(f"SELECT {value} FROM a", "postgres").kind != "other"] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_most_dangerous_statement_decides(dialect):
    assert read("SELECT * FROM c; DROP TABLE b;; DELETE FROM a; -- end", dialect) == Reading(
        "schema", 3, ("a", "b", "c"), True
    )
    assert read("SELECT * FROM c; VACUUM", dialect) == Reading("other", 2, None, None)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("postgres", "DO $$ BEGIN DELETE FROM salaries; END $$"),
        ("postgres", "CALL tidy()"),
        ("postgres", "CHECKPOINT"),
        ("postgres", "COMMIT"),
        ("postgres", "hello world"),
        ("postgres", "SELECT FROM WHERE"),
        ("postgres", "EXPLAIN"),
        ("postgres", "GRANT ALL ON salaries TO public"),
        ("postgres", "CREATE FUNCTION f() RETURNS int AS 'DELETE FROM salaries' LANGUAGE sql"),
        ("postgres", "CREATE TABLE a AS SELECT tidy()"),
        ("postgres", "UPDATE orders SET total = tidy() WHERE id = 1"),
        ("postgres", "SELECT pg_sleep(9)"),
        ("postgres", "SELECT pg_terminate_backend(1)"),
        ("postgres", "SELECT pg_read_file('a')"),
        ("postgres", "SELECT u.pg_read_file FROM current_user u"),
        ("postgres", "SELECT * FROM dblink('', 'SELECT 1') AS t(a int)"),
        ("postgres", "SELECT table_to_xml('salaries', true, true, '')"),
        ("postgres", "SELECT * FROM values v"),
        ("postgres", "\u017felect 1"),
        ("mysql", "SELECT load_file('a')"),
        ("mysql", "SELECT sleep(9)"),
        ("mysql", "SELECT numbers.nextval"),
        ("mysql", 'SELECT * FROM "salaries"'),
        ("mysql", "SELECT * FROM orders, tablesample t"),
        ("mysql", "SHOW TABLES WHERE tidy()"),
        ("sqlite", "SELECT load_extension('a')"),
        ("sqlite", "SELECT 1 IN salaries"),
        ("sqlite", "SELECT * FROM log('a full-text table')"),
        ("sqlite", "SELECT * FROM lateral l"),
    ],
)
def test_what_is_not_understood_says_nothing_about_tables_or_rows(dialect, text):
    assert read(text, dialect) == Reading("other", 1, None, None)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("postgres", "SELECT 1\x00; DROP TABLE a"),
        ("postgres", "SELECT '\ud83d'"),
        ("postgres", "SELECT 'open"),
        ("postgres", "SELECT 1 /* open"),
        ("postgres", "SELECT $a$ open"),
        ("postgres", "SELECT 1into a"),
        ("postgres", "SELECT\u00a01"),
        ("postgres", "SELECT 1 \\gexec"),
        ("mysql", r"SELECT '\'; DROP TABLE a; -- '"),
        ("mysql", "SELECT /*+ SET_VAR(sort_buffer_size = 1) */ 1"),
        ("sqlite", "CREATE TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; END"),
    ],
)
def test_statements_are_not_counted_if_it_is_unsure_where_they_end(dialect, text):
    assert read(text, dialect) == Reading("other", None, None, None)


@pytest.mark.parametrize(
    ("dialect", "text", "tables"),
    [
        ("postgres", 'SELECT * FROM SALARIES, "Orders", public.customers', "customers orders salaries"),
        ("postgres", "SELECT * FROM shop.Archive.orders", "archive.orders orders"),
        ("postgres", "SELECT * FROM (TABLE salaries) s, generate_series(1, 2)", "salaries"),
        ("postgres", f"SELECT * FROM {'a' * 70}", "a" * 63),
        ("postgres", "WITH Pay AS (SELECT 1) SELECT * FROM PAY", ""),
        ("postgres", "WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries", "salaries"),
        ("postgres", "WITH a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM a", "b"),
        ("postgres", "WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM a", ""),
        ("postgres", 'WITH "Salaries" AS (SELECT 1) SELECT * FROM salaries', "salaries"),
        ("postgres", "WITH salaries AS (SELECT 1) SELECT * FROM public.salaries", "salaries"),
        ("postgres", "SELECT * FROM (WITH salaries AS (SELECT 1) SELECT 1) s, salaries", "salaries"),
        ("postgres", "(WITH salaries AS (SELECT 1) SELECT 1) UNION SELECT id FROM salaries", "salaries"),
        ("postgres", "WITH salaries AS (SELECT 1) DELETE FROM salaries", "salaries"),
        ("postgres", "WITH salaries AS (SELECT 1) INSERT INTO salaries (id) SELECT 1", "salaries"),
        ("postgres", "SELECT round(1, 2, 3, 4, (SELECT amount FROM salaries))", "salaries"),
        ("mysql", "SELECT * FROM hr.`Salaries`", "hr.salaries salaries"),
        ("mysql", "SELECT 1 FROM dual", ""),
        ("mysql", "WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM a", "b"),
        ("sqlite", "SELECT * FROM 'Salaries', [main].orders", "orders salaries"),
        ("sqlite", "WITH n AS (SELECT 1 UNION SELECT 1 FROM N) SELECT * FROM n", ""),
    ],
)
def test_tables_are_the_real_ones_in_lower_case(dialect, text, tables):
    assert read(text, dialect).tables == tuple(tables.split())


@pytest.mark.parametrize(
    "text",
    [
        "DROP SCHEMA hr",
        "DROP INDEX by_amount",
        "DROP TABLE orders CASCADE",
        "TRUNCATE orders CASCADE",
        "SELECT * FROM " + ", ".join(f"t{number}" for number in range(101)),
    ],
    ids=lambda text: text[:25],
)
def test_tables_are_unknown_if_they_are_not_all_named_or_too_many(text):
    reading = read(f"SELECT * FROM orders; {text}", "postgres")
    assert reading.kind != "other"
    assert reading.tables is None


@pytest.mark.parametrize("where", ["", "WHERE 1=1", "WHERE true", "WHERE (id) = ID", "WHERE id = 7 OR ('a' = 'a')"])
def test_a_where_that_plainly_picks_every_row_counts_as_none(where):
    assert read(f"UPDATE orders SET total = (SELECT 1 FROM a WHERE id = 1) {where}", "postgres").all_rows is True


@pytest.mark.parametrize("where", ["id = 7", "1=1 AND id = 7", "id = 7 OR id = 8", "paid", "id IN (SELECT id FROM a)"])
def test_a_where_on_a_column_narrows_a_write(where):
    assert read(f"DELETE FROM orders WHERE {where}", "postgres").all_rows is False


@pytest.mark.parametrize(
    ("text", "dialect", "why"),
    [
        ("SELECT 1", "tsql", "dialect is not postgres, mysql or sqlite"),
        (None, "postgres", "not text"),
        ("SELECT 1".ljust(LONGEST + 1), "postgres", "longer than 100,000 characters"),
        ("", "postgres", "no statement"),
        (" ; /* a */ ; -- b", "mysql", "no statement"),
    ],
    ids=["dialect", "type", "size", "empty", "comments"],
)
def test_some_input_has_no_answer(text, dialect, why):
    with pytest.raises(Unclear, match=why):
        read(text, dialect)


def test_an_insert_as_long_as_the_limit_is_understood():
    text = "INSERT INTO orders VALUES (0, '')" + ", (1234, 'a line of an ordinary order')" * 2500
    assert read(text.ljust(LONGEST), "postgres") == Reading("write", 1, ("orders",), False)


def test_long_chains_are_understood_and_deep_nests_are_not():
    assert read("DELETE FROM a WHERE id = 0" + " OR id = 1" * 1500, "postgres").all_rows is False
    for depth, kind in [(lexing.DEEPEST, "read"), (lexing.DEEPEST + 1, "other")]:
        assert read("SELECT " + "abs(" * depth + "1" + ")" * depth, "postgres").kind == kind
    assert read("SELECT " + "NOT " * 5000 + "true", "postgres").kind == "other"


@pytest.mark.parametrize(
    "text", ["SELECT " + "ARRAY[" * 24 + "1" + "]" * 24, "SELECT 1 FROM a" + " JOIN a" * 60], ids=["arrays", "joins"]
)
def test_the_parser_gives_up_where_it_would_backtrack_without_end(text):
    budget = parsing.Budget(1000)
    with pytest.raises(parsing.NotUnderstood):
        parsing.parse(lexing.split(text, "postgres")[0], "postgres", budget)
    assert budget.steps == -1
    assert read(text, "postgres").kind == "other"


def test_nothing_is_logged(caplog):
    caplog.set_level(logging.DEBUG, logger="sqlglot")
    for dialect in DIALECTS:
        for text in ["CREATE ROLE secret", "ALTER TABLE a OWNER TO secret", "SELECT json_value(a, 'secret'), a[1]"]:
            sql.parse(text, dialect)
    assert caplog.records == []


def test_sqlglot_is_not_loaded_before_it_is_needed():
    script = "import sys, chatapp.policy.sql; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.fixture
def parsed(monkeypatch):
    texts, parse = [], sql.parse
    monkeypatch.setattr(sql, "parse", lambda text, dialect: texts.append(text) or parse(text, dialect))
    sql.forget()
    return texts


def test_a_text_is_parsed_once_for_each_dialect_even_if_it_is_refused(parsed):
    for _ in range(2):
        assert read("SHOW TABLES", "mysql").kind == "read"
        assert read("SHOW TABLES", "sqlite").kind == "other"
        with pytest.raises(Unclear):
            read(";", "mysql")
    assert parsed == ["SHOW TABLES", "SHOW TABLES", ";"]


def test_the_reading_that_was_used_longest_ago_is_forgotten(parsed, monkeypatch):
    monkeypatch.setattr(sql, "REMEMBERED", 2)
    for number in [1, 2, 1, 3, 1, 2]:
        read(f"SELECT {number}", "sqlite")
    assert parsed == ["SELECT 1", "SELECT 2", "SELECT 3", "SELECT 2"]


def test_threads_get_their_own_readings(parsed, monkeypatch):
    monkeypatch.setattr(sql, "REMEMBERED", 5)
    names = [f"t{number % 20}" for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        readings = list(pool.map(lambda name: read(f"SELECT abs(id) FROM {name}", "postgres"), names))
    assert readings == [Reading("read", 1, (name,), False) for name in names]
