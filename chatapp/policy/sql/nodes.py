"""The parts of sqlglot's trees that a read or a write may hold."""

from sqlglot import exp

from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.reading import NotUnderstood


def _types(names: str) -> frozenset[type[exp.Expr]]:
    return frozenset(getattr(exp, name) for name in names.split())


READING = _types("""
    Select Union Intersect Except Subquery Values With CTE RecursiveWithSearch From Join Lateral Unnest Table TableAlias
    TableSample IndexTableHint Where Group Cube Rollup GroupingSets Having Order Ordered Limit LimitOptions Offset Fetch
    Distinct Window WindowSpec Filter WithinGroup IgnoreNulls RespectNulls

    Alias Column ColumnDef Dot Identifier Var Star Literal Boolean Null Introducer Interval IntervalSpan Tuple Paren
    Array Bracket Slice Kwarg Cast DataType DataTypeParam ObjectIdentifier CharacterSet Collate AtTimeZone ParseJSON

    And Or Xor Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Exists Any All Case If Like ILike SimilarTo
    Glob Escape RegexpLike Match MatchAgainst Overlaps ArrayOverlaps JSONArrayContains
    Add Sub Mul Div IntDiv Mod Pow Neg Pos DPipe Concat BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitwiseLeftShift
    BitwiseRightShift

    Anonymous Chr Extract GroupConcat Normalize Overlay StrPosition Substring Trim JSONTable JSONSchema JSONColumnDef
    JSONValue CurrentCatalog CurrentDate CurrentRole CurrentSchema CurrentTime CurrentTimestamp CurrentUser Localtime
    Localtimestamp SessionUser
""")
WRITING = _types("Insert Update Delete Merge TruncateTable Lock")
PARTS_OF_WRITES = _types("Schema Returning OnConflict When Whens")


def kind_of_nodes(tree: exp.Expr, dialect: str) -> str:
    """A write can be anywhere in a tree, as in `WITH gone AS (DELETE …) SELECT …`."""
    types = {type(node) for node in tree.walk()}
    if types <= READING:
        return "read"
    if types & WRITING and types <= READING | WRITING | PARTS_OF_WRITES:
        return "write"
    # SELECT INTO makes a table in PostgreSQL. In MySQL it writes a file or a variable.
    if dialect == "postgres" and types - READING - WRITING - PARTS_OF_WRITES == {exp.Into}:
        return "schema"
    raise NotUnderstood


def check_for_misreading(tree: exp.Expr) -> None:
    """Refuses the trees that sqlglot builds from text which means something else to the database."""
    for node in tree.walk():
        if _is_keyword_as_name(node):
            raise NotUnderstood
        if isinstance(node, exp.In) and node.args.get("field"):
            raise NotUnderstood  # In SQLite, `id IN salaries` reads a table.
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Identifier | exp.Dot):
            raise NotUnderstood  # In SQLite and MariaDB, `FROM lateral l` reads a table.
        if isinstance(node, exp.JSONTable) and not isinstance(node.parent, exp.Table):
            raise NotUnderstood  # In MariaDB, `json_table(id)` calls a stored function.
        if isinstance(node, exp.Select) and node.args.get("joins") and not node.args.get("from_"):
            raise NotUnderstood  # In PostgreSQL, `SELECT join(id)` calls a function.


def _is_keyword_as_name(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Identifier | exp.Var) or node.args.get("quoted"):
        return False
    return node.name.lower() in vocabulary.NEVER_NAMES
