"""A condition allows only on a true answer, and its functions and the editor's conditions mean what they say."""

import json
import operator
import posixpath
import sqlite3
from contextlib import closing, suppress

from chatapp.policy import conditions, paths, reading, sql
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.editor.comparisons import NUMBER_TESTS, TEXT_TESTS, Comparison
from chatapp.policy.errors import Unclear
from chatapp.policy.models import Rule
from chatapp.policy.sentences import sentence
from chatapp.policy.verdicts import judge
from tests.fuzz.inputs import Choices, as_text, noise
from tests.policy import made_up
from tests.policy.sql_samples import CHANGES, REPORTS, TABLES

SQL, PATH, BUILT = "\1", "\2", "\3"  # An input that begins with none of these is CEL.
HUSH = "Zq7hush"
CALLS = [
    {"a": 640, "b": HUSH, "c": [1, "x"], "d": {"e": True}, "q": "DELETE FROM orders", "p": "/srv/a"},
    {"a": "640", "b": None, "c": [], "d": HUSH, "q": f"SELECT {HUSH}(", "p": f"../{HUSH}"},
    {"a": 0.5, "b": "x", "c": ["x"], "d": {"e": 1}},
]
CONDITIONS = [
    'args.a > 500 && args.b == "x" || !has(args.d.e)',
    '"x" in args.c ? args.a in [1, 640] : args["b"] != \'y\' // why',
    'sql(args.q, "postgres").kind == "read" && within(args.p, "/srv")',
    '"orders" in sql(args.q, "sqlite").tables',
    'recent.filter(c, c.tool == "refund").exists(c, c.args.a == 1.5e3) || total.a + sum(args.c) > count',
    'origin == "chat" && now.getHours("UTC") >= 9 && now.getHours("UTC") < 17 && count > 5',
    'has(args.b) && args.b != null && args.b.matches("(?i)^x$")',
    'r"\\" == args.b || """a"b""" == args.b || b"x" == bytes(args.b) || 1 + 639 == args.a || -args.a == -640',
    'int(args.b) == 1 || args.d[args.b] == true || {"k": 1}.k == 1 || "Finance" in requester.groups',
]
CEL_WORDS = "args.a args.b args.c args.d.e tool true null 640 0x1u 1.5 == != && || ? has( size( string( dyn( .all(x,"
SQL_WORDS = """SELECT FROM WHERE WITH AS UNION JOIN ON IN NOT OR DELETE UPDATE SET INSERT INTO VALUES RETURNING LIMIT
    RECURSIVE REPLACE EXPLAIN PRAGMA orders salaries main. wipe( count( -- /* */ /*! $$ E' x' 1e ?1 :a @a"""
SIGNS = [*"()[]{}\"'`\\,.;:!-+*/%$^ \n\r\t\0", "é", "İ", "ß", "😀", "\u2028", "\u00a0", "..", "%2e", "//"]
WORDS = [*CEL_WORDS.split(), *(f" {word} " for word in SQL_WORDS.split()), " in ", '"x"', '"""', *SIGNS]
SEEDS = [
    *CONDITIONS,
    *(SQL + text for samples in (REPORTS, CHANGES) for texts in samples.values() for text in texts[::4]),
    SQL + "UPDATE orders AS o SET total = 1 WHERE status = 'paid' OR NOT o.id IN (1, 3)",
    SQL + "DELETE FROM orders WHERE total BETWEEN 1 AND 20 -- small",
    PATH + "/srv/public/a/../b.txt",
    PATH + "/srv/Public/%2e%2e/x",
    *noise(20, 40, BUILT.encode()),
]


def check(data):
    text = as_text(data)
    if text.startswith(SQL):
        check_sql(text[1:])
    elif text.startswith(PATH):
        check_path(text[1:])
    elif text.startswith(BUILT):
        check_comparison(Choices(data[1:]))
    else:
        check_source(text.replace("\0", "").encode(errors="ignore").decode())  # A rule holds only what can be stored.


def read(text):
    for dialect in sql.DIALECTS:
        with suppress(Unclear):
            sql.count_query(text.removeprefix(SQL), dialect)
    answer(text[: conditions.LONGEST], CALLS[0])


def answer(source, arguments):
    try:
        return conditions.holds(source, made_up.call(arguments))
    except Unclear as why:
        assert HUSH in source or HUSH not in str(why), f"a doubt quotes the call: {why}"
        return None


def check_source(source):
    if not source or len(source) > conditions.LONGEST:
        return
    try:
        plain = conditions._environment(counts_rows="count_query" in source).compile(source)
    except Exception:
        plain = None
    with suppress(Unclear):
        conditions.check(source)
    built = BuiltCondition.read(source)
    if plain and plain.return_type() == plain.return_type().BOOL:
        try:
            conditions.parse(source)
        except Unclear as why:
            raise AssertionError(f"our guards break a condition: {why}") from None
    for arguments in CALLS if plain else CALLS[:1]:
        holds, facts = answer(source, arguments), made_up.call(arguments)
        allow, deny = (Rule(effect=effect, server_id=1, tool="*", when=source) for effect in ("allow", "deny"))
        deny.owner_id = 1  # So it needs no server's row.
        assert judge([allow], facts).effect != "allow" or holds is True, "a condition without an answer allows"
        assert (judge([deny], facts).effect == "deny") == (holds is not False), "a restriction is passed"
        if holds is not None:
            known = {"args": arguments, "tool": facts.tool, "server": facts.server, "origin": "chat", "now": facts.now}
            unguarded = plain.eval(data=known)
            if unguarded.type() == unguarded.type().BOOL:
                assert unguarded.value() == holds, "our guards change the answer"
        if built and built.source and plain:
            assert answer(built.source, arguments) == holds, f"the editor reads another condition: {built.source}"
    if plain:
        sentence(Rule(effect="deny", when=source))
        for scan in (reading.fields, reading.tested_fields, reading.recent_names, reading.sql_names, reading.names):
            scan(source)


MEANINGS = {
    **{">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne},
    **{"contains": operator.contains, "startsWith": str.startswith, "endsWith": str.endswith},
}


def check_comparison(choices):
    def text():
        made = choices.text(["a", "B", "in", "true", " == ", "1", *SIGNS], 4)
        return made.replace("\0", "").encode(errors="ignore").decode()

    def number():
        return choices.one_of([0, 1, -1, 0.1, 640, 1e-7, 1e16, 2**53, 2**53 + 1, 2**63 - 1, -(2**63), 1e300])

    field, test = text() or "a", choices.one_of(MEANINGS)
    make = text if test in TEXT_TESTS or (test not in NUMBER_TESTS and choices.flag()) else number
    value, any_case = make(), make is text and choices.flag()
    built = BuiltCondition("agent", text(), Comparison(field, test, value, False, choices.flag(), any_case))
    assert BuiltCondition.read(built.source) == built, f"it does not read back: {built.source}"
    given = choices.one_of([value, make(), make() + value])
    expected = MEANINGS[test](given, value)
    if any_case and (given + value).isascii():
        expected = MEANINGS[test](given.lower(), value.lower())
    elif any_case or (make is number and max(abs(given), abs(value)) >= 2**53 and type(given) is not type(value)):
        return
    holds = answer(built.check.source, {field: given})
    is_huge = make is number and not -(2**63) <= given < 2**63
    assert holds == expected or (holds is None and is_huge), (
        f"it means something else: {built.source} {given!r} {holds}"
    )
    assert answer(built.check.source, {field: [given]}) is None, f"a list passes for a value: {built.source}"


def check_path(path):
    with suppress(Unclear):
        is_within = paths.within(path, "/srv/public")
        placed = posixpath.normpath("/" + path.lstrip("/"))
        assert is_within == f"{placed}/".startswith("/srv/public/"), "a path is misplaced"


def check_sql(text):
    for dialect in sql.DIALECTS:
        try:
            statement, query = sql.read(text, dialect), sql.count_query(text, dialect)
        except Unclear:
            continue
        assert statement.kind in sql.KINDS
        if statement.kind == "read":
            assert sql.read(f"{text}\n; DROP TABLE a", dialect).kind != "read", "a read hides the next statement"
        # SQLite asks leave for what it only explains, too.
        if dialect == "sqlite" and statement.kind in ("read", "write") and "explain" not in text.lower():
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
                check_on_sqlite(database, text, statement, query)


READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}


def check_on_sqlite(database, text, statement, query):
    """SQLite says what a statement is about to do, and is stopped from doing more than we said."""
    beyond, tables, permitted = [], set(), READS if statement.kind == "read" else READS | WRITES

    def authorize(action, name, column, *_):
        if name == "sqlite_master":  # SQLite itself asks to write there when it sets up json_each().
            return sqlite3.SQLITE_OK
        if action in WRITES or (action == sqlite3.SQLITE_READ and column):
            tables.add(name.lower())
        if action in permitted and (action, column) != (sqlite3.SQLITE_FUNCTION, "wipe"):
            return sqlite3.SQLITE_OK
        beyond.append((action, name, column))
        return sqlite3.SQLITE_DENY

    database.executescript(TABLES)
    database.create_function("wipe", 1, str)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000)
    database.set_authorizer(authorize)
    database.set_progress_handler(lambda: True, 100_000)
    before, counted, touched = database.total_changes, None, None
    with suppress(sqlite3.Error, ValueError):
        counted = query and database.execute(query).fetchall()
    with suppress(sqlite3.Error, ValueError):
        database.executescript(text)
        touched = database.total_changes - before
    if touched is None and beyond and beyond[0][0] == sqlite3.SQLITE_PRAGMA and statement.kind == "read":
        return  # A pragma that only reads is asked for in the same way as any other.
    assert not beyond, f"SQL does more than its kind: {beyond}"
    if statement.tables is not None:
        assert tables & {"orders", "customers", "salaries"} <= set(statement.tables), "a table is not named"
    if counted and touched is not None:
        assert counted == [(touched,)], f"the count is wrong: {json.dumps(query)}"
