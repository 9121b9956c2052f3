import pytest

from chatapp.policy import conditions, sql
from chatapp.policy.facts import Facts
from chatapp.policy.sql import DIALECTS, LONGEST, count_query

COUNT = "SELECT count(*) AS rows_affected FROM "


@pytest.mark.parametrize(
    ("dialect", "text", "counted"),
    [
        ("postgres", "UPDATE orders SET status = 'closed'", "orders"),
        ("postgres", "delete from orders where id = 1 or id = 2; -- tidy", "orders WHERE (id = 1 or id = 2)"),
        ("postgres", 'DELETE FROM ONLY archive."Or""ders" AS o RETURNING *', 'ONLY archive."Or""ders" AS o'),
        ("postgres", "UPDATE a SET b = (SELECT 1 FROM c WHERE d LIMIT 1) WHERE e RETURNING b", "a WHERE (e)"),
        (
            "postgres",
            "UPDATE a SET b = c IS DISTINCT FROM d WHERE e IS NOT DISTINCT FROM 1",
            "a WHERE (e IS NOT DISTINCT FROM 1)",
        ),
        ("postgres", "DELETE FROM a WHERE b -/* ; DROP TABLE a */-1 > 0 -- c\r\nAND d", "a WHERE (b - -1 > 0 AND d)"),
        (
            "postgres",
            r"DELETE FROM a WHERE b::text IN (E'\'', $x$'$x$, '10:30')",
            r"a WHERE (b::text IN (E'\'', $x$'$x$, '10:30'))",
        ),
        ("postgres", "DELETE FROM a WHERE b < now() - interval '30 days'", "a WHERE (b < now() - interval '30 days')"),
        ("postgres", "DELETE FROM a O WHERE o.User = 'x' AND O.\"B\"", 'a O WHERE ("user" = \'x\' AND "B")'),
        ("postgres", 'DELETE FROM public.a WHERE "public"."a"."id" = 1', 'public.a WHERE ("id" = 1)'),
        *((dialect, "UPDATE a SET b = :b WHERE id=:id", "a WHERE (id=:id)") for dialect in DIALECTS),
        ("mysql", 'UPDATE `my shop`.a b SET c = 1 WHERE b.d = "x" || e # why', '`my shop`.a b WHERE (b.d = "x" || e)'),
        (
            "sqlite",
            "UPDATE [my orders] SET a = random() WHERE \"b\" LIKE '%s%'",
            "[my orders] WHERE (\"b\" LIKE '%s%')",
        ),
    ],
)
def test_the_count_keeps_the_table_and_the_condition_as_they_were_written(dialect, text, counted):
    assert count_query(text, dialect) == COUNT + counted


@pytest.mark.parametrize("dialect", DIALECTS)
def test_there_is_no_count_where_it_could_be_wrong_or_do_more_than_count(dialect):
    texts = [
        "SELECT * FROM a",
        "INSERT INTO a VALUES (1) ON CONFLICT (id) DO UPDATE SET b = 1 WHERE c",
        "TRUNCATE a",
        "DELETE FROM a; DELETE FROM b",
        "DELETE FROM a; SELECT 1",
        "EXPLAIN DELETE FROM a",
        "EXPLAIN ANALYZE DELETE FROM a",
        "WITH a AS (SELECT 1) DELETE FROM a",
        "UPDATE a SET b = 1 FROM c WHERE c.id = a.id",
        "UPDATE a SET b = 1 FROM c",
        "DELETE FROM a USING b WHERE true",
        "UPDATE a JOIN b ON a.id = b.id SET c = 1",
        "UPDATE a, b SET c = 1",
        "DELETE a FROM a JOIN b",
        "DELETE FROM a, b",
        "DELETE FROM a LIMIT 1",
        "UPDATE a SET b = 1 WHERE c ORDER BY d LIMIT 1",
        "DELETE FROM a WHERE b RETURNING c LIMIT 1",
        "UPDATE a SET returning = 1 WHERE b",
        "DELETE FROM a PARTITION (b)",
        "DELETE FROM a WHERE CURRENT OF b",
        "UPDATE OR IGNORE a SET id = 1",
        "UPDATE IGNORE a SET id = 1",
        "DELETE FROM a WHERE",
        "DELETE FROM a WHERE id IN (SELECT id FROM b)",
        "DELETE FROM a WHERE id IN (TABLE b)",
        "DELETE FROM a WHERE id IN (VALUES (1))",
        "DELETE FROM a WHERE id IN b",
        "DELETE FROM a WHERE id IN 'b'",
        "DELETE FROM a WHERE id IN json_each('[1]')",
        "DELETE FROM a WHERE EXISTS (WITH c AS (DELETE FROM b RETURNING 1) SELECT 1)",
        "DELETE FROM generate_series(1, 2)",
        "DELETE FROM a WHERE true) OR (true",
        *(f"DELETE FROM a WHERE id = {value}" for value in ["?", "$1", "@id", "%s", "%(id)s", "':id'"]),
        "UPDATE a SET b = ':b' WHERE id = 1",
        *(f"DELETE FROM a WHERE {name}() > 0" for name in ["random", "RAND", "clock_timestamp", "changes", "wipe"]),
        "DELETE FROM a WHERE nextval('numbers') > 0",
        "DELETE FROM a WHERE last_insert_id(5) > 0",
        "DELETE FROM a WHERE b = '; DROP TABLE a; --'",
        "DELETE FROM a WHERE b = 'c'\n'd'",
        "DELETE FROM a WHERE b = '".ljust(LONGEST - 1) + "'",
    ]
    assert [text for text in texts if count_query(text, dialect)] == []


def holds(source, text):
    return conditions.holds(source, Facts(1, [], "run", "db", {"sql": text}))


def test_a_condition_reads_the_count_query_or_says_why_there_is_none():
    source = f'sql(args.sql, "sqlite").count_query == "{COUNT}a"'
    assert holds(source, "DELETE FROM a")
    with pytest.raises(conditions.Unclear, match="only for one plain UPDATE or DELETE"):
        holds(source, "DROP TABLE a")
    assert not holds('has(sql(args.sql, "sqlite").count_query)', "DROP TABLE a")


def test_a_condition_that_does_not_name_the_count_query_parses_only_the_statement(monkeypatch):
    texts, parse = [], sql.parse
    monkeypatch.setattr(sql, "parse", lambda text, dialect: texts.append(text) or parse(text, dialect))
    sql.forget()
    assert holds('sql(args.sql, "sqlite").all_rows', "DELETE FROM a")
    assert texts == ["DELETE FROM a"]
