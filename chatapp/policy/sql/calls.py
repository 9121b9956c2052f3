"""Checks that a statement runs no code but the listed built-in functions, by their names as they are written."""

from collections import defaultdict

from sqlglot import exp

from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.lexing import Token
from chatapp.policy.sql.parsing import Statement
from chatapp.policy.sql.reading import NotUnderstood
from chatapp.policy.sql.tables import exact_name, is_table

# What the built-in functions that return rows call their columns.
RESULT_COLUMNS = vocabulary.words("key value ordinality")
NAMED_AFTER_ALIAS = vocabulary.words("generate_series unnest regexp_split_to_table string_to_table")


def check_calls(statement: Statement, kind: str) -> None:
    """Each name before a bracket is a call, unless it is known to be something else."""
    tokens, dialect = statement.tokens, statement.dialect
    allowed = vocabulary.FUNCTIONS[dialect]
    if dialect == "sqlite":
        allowed |= vocabulary.SQLITE_TABLE_FUNCTIONS
    if kind != "read":
        allowed |= vocabulary.WRITING_FUNCTIONS[dialect]
    declared = _declared_names(statement) | statement.types

    for index, token in enumerate(tokens[:-1]):
        bracket = tokens[index + 1]
        if bracket.key != "(" or token.kind in ("symbol", "number", "parameter"):
            continue
        # A definition has many more names before brackets: of keys, of indexes, of options.
        if index not in statement.calls and (index in declared or kind == "schema"):
            continue
        previous = tokens[index - 1] if index else Token("symbol", "(")
        if previous.key == ".":
            raise NotUnderstood
        if token.key in vocabulary.RESERVED[dialect]:
            continue
        if token.key in ("any", "some") and tokens[index + 2].key == "select":
            continue
        if index not in statement.calls and _is_keyword(token, previous, dialect):
            continue
        if token.key not in allowed:
            raise NotUnderstood
        if dialect == "mysql" and bracket.spaced and token.key in vocabulary.MYSQL_SPACE_SENSITIVE:
            raise NotUnderstood

    if dialect == "postgres":
        _check_fields(statement.tree)
        if kind != "schema":
            _check_types(statement)
    if dialect == "mysql" and any(column.name.lower() == "nextval" for column in statement.tree.find_all(exp.Column)):
        raise NotUnderstood  # In MariaDB's Oracle mode, this advances a sequence.


def _declared_names(statement: Statement) -> set[int]:
    """The tokens that a list of columns may follow, as in `WITH totals(day, amount)` and `INSERT INTO orders(id)`."""
    indexes = set()
    for node in statement.tree.find_all(exp.TableAlias, exp.Schema):
        name = node.this
        if isinstance(name, exp.Table):
            name = name.this
        if isinstance(name, exp.Identifier) and name.meta.get("start") in statement.indexes:
            indexes.add(statement.indexes[name.meta["start"]])
    return indexes


def _is_keyword(token: Token, previous: Token, dialect: str) -> bool:
    if token.key not in vocabulary.UNRESERVED:
        return False
    if previous.key in vocabulary.UNRESERVED[token.key]:
        return True
    if previous.kind == "symbol":
        return previous.key in (")", "]")
    return previous.key not in vocabulary.RESERVED[dialect] and previous.key not in vocabulary.UNRESERVED


def _check_types(statement: Statement) -> None:
    keys = [*(token.key for token in statement.tokens), ""]
    for index in statement.types | statement.literal_types:
        if keys[index] not in vocabulary.POSTGRES_TYPES or keys[index + 1] == ".":
            raise NotUnderstood


def _check_fields(tree: exp.Expr) -> None:
    """PostgreSQL takes `(42).lo_unlink` for a call, and also `n.lo_unlink` after `FROM abs(42) AS n`.

    On a row of a table, that can only reach a function which the database's owner wrote, and it looks like any column.
    """
    known: dict[str, list[frozenset[str]]] = defaultdict(list)
    for source in tree.find_all(exp.Table, exp.Lateral, exp.Unnest):
        if is_table(source, "postgres") or isinstance(source.this, exp.Subquery):
            continue
        if isinstance(source, exp.Unnest) and not source.alias and isinstance(source.parent, exp.Lateral):
            continue
        name, columns = _function_result(source)
        known[name].append(columns)
    fields = {name: frozenset.intersection(*columns) | RESULT_COLUMNS for name, columns in known.items()}

    for node in tree.find_all(exp.Dot, exp.Column):
        if isinstance(node, exp.Dot):
            field, allowed = node.expression, RESULT_COLUMNS
        elif node.table:
            field, allowed = node.this, fields.get(exact_name(node.args["table"], "postgres"), frozenset())
            if not allowed and "" not in fields:
                continue
        else:
            continue
        if not isinstance(field, exp.Star) and exact_name(field, "postgres") not in allowed:
            raise NotUnderstood


def _function_result(source: exp.Expr) -> tuple[str, frozenset[str]]:
    """The name of a function's rows, which is empty if we cannot tell, and the columns that they surely have."""
    call = source if isinstance(source, exp.Unnest) else source.this
    function = ""
    if isinstance(call, exp.Unnest):
        function = "unnest"
    elif isinstance(call, exp.Anonymous):
        function = call.name.lower()

    alias = source.args.get("alias")
    if not alias or not alias.this:
        return function, frozenset()
    name = exact_name(alias.this, "postgres")
    # sqlglot files the last column of an UNNEST WITH ORDINALITY under `offset`.
    columns = [column for column in [*alias.columns, source.args.get("offset")] if isinstance(column, exp.Expr)]
    if not columns and function in NAMED_AFTER_ALIAS:
        return name, frozenset([name])
    return name, frozenset(exact_name(column.find(exp.Identifier), "postgres") for column in columns)
