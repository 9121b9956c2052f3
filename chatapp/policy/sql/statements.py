"""Judges each statement of a text, and sums them up."""

from itertools import pairwise

from sqlglot import exp

from chatapp.policy.sql import placeholders, rewriting, vocabulary
from chatapp.policy.sql.calls import check_calls
from chatapp.policy.sql.lexing import Token, split
from chatapp.policy.sql.nodes import check_for_misreading, kind_of_nodes
from chatapp.policy.sql.parsing import Budget, Statement, parse
from chatapp.policy.sql.reading import KINDS, NotUnderstood, Reading
from chatapp.policy.sql.rows import changes_all_rows
from chatapp.policy.sql.tables import find_tables

# The parser's budget. An ordinary statement takes one or two steps for each token.
STEPS = 20_000
STEPS_PER_TOKEN = 3
# Thousands of readings stay in memory, so each must be small.
MOST_TABLES = 100
MOST_TABLE_CHARACTERS = 4_000

FIRST_WORDS = vocabulary.words("( select values with insert update delete merge truncate create alter drop comment")
QUERIES_AND_WRITES = (exp.Query, exp.Values, exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.TruncateTable)
DEFINITIONS = (exp.Create, exp.Alter, exp.Drop, exp.Comment)
# Functions, triggers and the like hold code, and roles hold rights, so they are not just schema.
SCHEMA_OBJECTS = vocabulary.words("table view column index sequence type schema database")


def read_all(text: str, dialect: str) -> Reading:
    try:
        statements = split(text, dialect)
    except NotUnderstood:
        return Reading("other", None, None, None)

    budget = Budget(STEPS + STEPS_PER_TOKEN * sum(map(len, statements)))
    try:
        readings = [_read_one(tokens, dialect, budget) for tokens in statements]
    except Exception:  # Besides NotUnderstood: a tree that is too deep, or that lacks a part which SQL requires.
        if any(_has_body(tokens) for tokens in statements):
            return Reading("other", None, None, None)
        return Reading("other", len(statements), None, None)

    kind = max((reading.kind for reading in readings), key=KINDS.index, default="other")
    all_rows = any(reading.all_rows for reading in readings)
    names = placeholders.value_names(text, [token for tokens in statements for token in tokens])
    return Reading(kind, len(readings), _all_tables(readings), all_rows, names)


def _all_tables(readings: list[Reading]) -> tuple[str, ...] | None:
    tables: set[str] = set()
    for reading in readings:
        if reading.tables is None:
            return None
        tables.update(reading.tables)
    if len(tables) > MOST_TABLES or sum(map(len, tables)) > MOST_TABLE_CHARACTERS:
        return None
    return tuple(sorted(tables))


def _read_one(tokens: list[Token], dialect: str, budget: Budget) -> Reading:
    placeholders.check_neighbours(tokens)
    tokens = rewriting.look_up_as_select(tokens, dialect)
    tokens, runs = rewriting.without_explain(tokens, dialect)
    tokens = rewriting.without_shorthands(tokens)
    if not tokens or tokens[0].key not in FIRST_WORDS:
        raise NotUnderstood

    statement = parse(tokens, dialect, budget)
    tree = statement.tree
    if isinstance(tree, QUERIES_AND_WRITES):
        kind = kind_of_nodes(tree, dialect)
    elif isinstance(tree, DEFINITIONS) and _object_of(tree) in SCHEMA_OBJECTS:
        kind = "schema"
    else:
        raise NotUnderstood
    check_for_misreading(tree)
    check_calls(statement, kind)

    tables = None
    if _names_its_tables(statement):
        tables = tuple(find_tables(tree, dialect))
    if kind == "write" and not runs:
        return Reading("read", 1, tables, False)
    return Reading(kind, 1, tables, changes_all_rows(tree))


def _object_of(definition: exp.Expr) -> str:
    return str(definition.args.get("kind")).lower()


def _names_its_tables(statement: Statement) -> bool:
    """DROP SCHEMA, DROP INDEX and TRUNCATE … CASCADE reach tables that they do not name."""
    tree = statement.tree
    if not isinstance(tree, (*DEFINITIONS, exp.TruncateTable)):
        return True
    for previous, token in pairwise(statement.tokens):
        if token.key == "cascade" and previous.key not in ("delete", "update"):
            return False
    if isinstance(tree, exp.TruncateTable):
        return not tree.args.get("is_database")
    if isinstance(tree, exp.Create) and _object_of(tree) == "index":
        return True
    return _object_of(tree) in ("table", "view")


def _has_body(tokens: list[Token]) -> bool:
    """The semicolons between a trigger's BEGIN and END do not end the statement."""
    return any(token.key == "begin" for token in tokens[1:])
