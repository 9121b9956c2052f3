"""Checks that a statement runs no code but the listed built-in functions, by their names as they are written."""

from collections.abc import Collection

from sqlglot import exp

from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.lexing import Token
from chatapp.policy.sql.parsing import Statement
from chatapp.policy.sql.reading import NotUnderstood
from chatapp.policy.sql.tables import exact_name, is_table

# What the built-in functions that return rows call their columns.
RESULT_COLUMNS = {
    **dict.fromkeys(("json_each", "json_each_text", "jsonb_each", "jsonb_each_text"), ("key", "value")),
    **dict.fromkeys(("json_array_elements", "json_array_elements_text"), ("value",)),
    **dict.fromkeys(("jsonb_array_elements", "jsonb_array_elements_text"), ("value",)),
}
NAMED_AFTER_ALIAS = vocabulary.words("""
    generate_series unnest regexp_split_to_table string_to_table regexp_matches json_object_keys jsonb_object_keys
""")


def check_calls(statement: Statement, kind: str) -> None:
    """Each name before a bracket is a call, unless it is known to be something else."""
    tokens, dialect = statement.tokens, statement.dialect
    allowed = vocabulary.FUNCTIONS[dialect]
    if dialect == "sqlite":
        allowed |= vocabulary.SQLITE_TABLE_FUNCTIONS
    if kind != "read":
        allowed |= vocabulary.WRITING_FUNCTIONS[dialect]
    declared = _declared_names(statement) | statement.types
    starts = (name.meta.get("start", -1) for name in statement.tree.find_all(exp.Identifier))
    not_keywords = statement.calls | {statement.indexes.get(start) for start in starts}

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
        if index not in not_keywords and _is_keyword(token, previous, dialect):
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
    keywords = vocabulary.UNRESERVED[dialect]
    if token.key not in keywords:
        return False
    if previous.key in keywords[token.key]:
        return True
    if previous.kind == "symbol":
        return previous.key in (")", "]")
    return previous.key not in vocabulary.RESERVED[dialect] and previous.key not in keywords


def _check_types(statement: Statement) -> None:
    keys = [*(token.key for token in statement.tokens), ""]
    for index in statement.types | statement.literal_types:
        if keys[index] not in vocabulary.POSTGRES_TYPES or keys[index + 1] == ".":
            raise NotUnderstood


def _check_fields(tree: exp.Expr) -> None:
    """PostgreSQL takes `(42).lo_unlink` for a call, and also `n.lo_unlink` after `FROM abs(42) AS n`.

    On a row of a table, that can only reach a function which the database's owner wrote, and it looks like any column.
    """
    fields: dict[str, set[str]] = {}
    for source in tree.find_all(exp.Table, exp.Lateral, exp.Unnest):
        if is_table(source, "postgres") or isinstance(source.this, exp.Subquery):
            continue
        name, columns = _function_result(source)
        fields[name] = fields.get(name, columns) & columns  # Another part of the query may use the name again.

    for dot in tree.find_all(exp.Dot):
        _check_field(dot.expression, RESULT_COLUMNS.get(_function_name(dot.this.unnest()), ()))
    for column in tree.find_all(exp.Column):
        if not column.table:
            continue
        name = exact_name(column.args["table"], "postgres")
        if "" in fields:
            raise NotUnderstood
        if name in fields:
            _check_field(column.this, fields[name])


def _check_field(field: exp.Expr, columns: Collection[str]) -> None:
    if not isinstance(field, exp.Star) and exact_name(field, "postgres") not in columns:
        raise NotUnderstood


def _function_result(source: exp.Expr) -> tuple[str, set[str]]:
    """The name of a function's rows, which is empty if we cannot tell, and the columns that they surely have."""
    name = function = _function_name(source) or _function_name(source.this)
    alias = source.args.get("alias")
    if alias and alias.this:
        name = exact_name(alias.this, "postgres")
    if alias and alias.columns:
        # sqlglot files the last column of an UNNEST WITH ORDINALITY under `offset`.
        listed = [*alias.columns, (source.this or source).args.get("offset")]
        return name, {exact_name(one.find(exp.Identifier), "postgres") for one in listed if isinstance(one, exp.Expr)}

    columns = set(RESULT_COLUMNS.get(function, ()))
    if function in NAMED_AFTER_ALIAS:
        columns.add(name)
    if source.args.get("ordinality") or source.args.get("offset"):
        columns.add("ordinality")
    return name, columns


def _function_name(node: object) -> str:
    if isinstance(node, exp.Unnest):
        return "unnest"
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    return ""
