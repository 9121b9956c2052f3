"""Which tables a statement names."""

from typing import NamedTuple

from sqlglot import exp

from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.lexing import lower_ascii
from chatapp.policy.sql.parsing import ANY_STRING
from chatapp.policy.sql.reading import NotUnderstood

DEFAULT_SCHEMAS = {"postgres": "public", "sqlite": "main"}
POSTGRES_NAME_BYTES = 63  # It cuts longer names short.
# After FROM, PostgreSQL takes these for functions.
POSTGRES_VALUES = vocabulary.words("""
    current_catalog current_date current_role current_schema current_time current_timestamp current_user localtime
    localtimestamp session_user system_user user
""")


class Scope(NamedTuple):
    """The queries of one WITH, of which the first `visible` can be named here."""

    positions: dict[str, int]
    visible: int
    outer: "Scope | None"


def find_tables(tree: exp.Expr, dialect: str) -> set[str]:
    """A table in another schema than the default is listed twice, as `orders` and as `archive.orders`.

    A rule that denies `orders` then holds in every schema, and a rule that allows only `orders` holds in no other.
    """
    found: set[str] = set()
    pending: list[tuple[exp.Expr, Scope | None]] = [(tree, None)]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, exp.Lock):
            continue  # FOR UPDATE OF repeats names from the FROM clause.
        if isinstance(node, exp.Drop) and isinstance(node.parent, exp.Alter):
            continue  # sqlglot takes the name of a constraint for a table.
        if isinstance(node, exp.Table) and not _is_with_query(node, scope, dialect):
            found.update(_names(node, dialect))

        children = list(node.iter_expressions())
        clause = node.args.get("with_")
        if isinstance(clause, exp.With):
            children = [child for child in children if child is not clause]
            queries = clause.expressions
            positions = {exact_name(query.args["alias"].this, dialect): place for place, query in enumerate(queries)}
            for place, query in enumerate(queries):
                pending.append((query, Scope(positions, _visible_from(place, clause, dialect), scope)))
            scope = Scope(positions, len(queries), scope)
        pending.extend((child, scope) for child in children)
    return found


def is_table(node: exp.Expr, dialect: str) -> bool:
    """Whether the node names a table or a WITH query. sqlglot also has a Table around each function after FROM."""
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        return False
    if node.db or node.this.quoted:
        return True
    if dialect == "postgres":
        return node.name.lower() not in POSTGRES_VALUES
    return dialect != "mysql" or node.name.lower() != "dual"


def exact_name(identifier: object, dialect: str) -> str:
    """Two identifiers with the same exact name are one to the database, whatever its settings."""
    if not isinstance(identifier, exp.Identifier):
        raise NotUnderstood
    name = identifier.name
    if dialect == "sqlite" or (dialect == "postgres" and not identifier.quoted):
        name = lower_ascii(name)
    if dialect == "postgres":
        name = name.encode()[:POSTGRES_NAME_BYTES].decode(errors="ignore")
    return name


def _visible_from(place: int, clause: exp.With, dialect: str) -> int:
    """In `WITH orders AS (SELECT * FROM orders)`, the second `orders` is the real table."""
    if dialect == "sqlite" or (dialect == "postgres" and clause.recursive):
        return len(clause.expressions)
    if clause.recursive:
        return place + 1
    return place


def _is_with_query(table: exp.Table, scope: Scope | None, dialect: str) -> bool:
    if table.db or not is_table(table, dialect):
        return False
    # The target of a write is the real table, even if a WITH query has its name.
    if table.arg_key == "this" and isinstance(table.parent, exp.DML | exp.Schema | exp.Into):
        return False
    name = exact_name(table.this, dialect)
    while scope:
        if scope.positions.get(name, scope.visible) < scope.visible:
            return True
        scope = scope.outer
    return False


def _names(table: exp.Table, dialect: str) -> list[str]:
    if dialect == "sqlite":
        name = table.this.name.lower()
        if name in vocabulary.SQLITE_TABLE_FUNCTIONS and not is_table(table, dialect):
            return []
        if not is_table(table, dialect) or (
            name.startswith("pragma_") and name not in vocabulary.SQLITE_TABLE_FUNCTIONS
        ):
            raise NotUnderstood
    if not is_table(table, dialect):
        if table.db:
            raise NotUnderstood
        return []

    parts = [exact_name(part, dialect).lower() for part in table.parts]
    if ANY_STRING in parts:
        raise NotUnderstood
    if len(parts) == 1 or parts[-2] == DEFAULT_SCHEMAS.get(dialect):
        return parts[-1:]
    return [parts[-1], ".".join(parts[-2:])]
