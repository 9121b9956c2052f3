import sqlglot
from sqlglot import exp

from chatapp.policy.sql.reading import KINDS, Reading


def read_all(text: str, dialect: str) -> Reading:
    try:
        trees = [t for t in sqlglot.parse(text, dialect) if t and not isinstance(t, exp.Semicolon)]
    except sqlglot.errors.SqlglotError:
        return Reading("other", None, None, None)
    kinds, tables, all_rows = ["read"], set(), False
    for tree in trees:
        if not isinstance(tree, exp.Query | exp.DML | exp.Create | exp.Drop | exp.Alter | exp.TruncateTable):
            return Reading("other", len(trees), None, None)
        for node in tree.walk():
            if isinstance(node, exp.Anonymous):
                return Reading("other", len(trees), None, None)
            if isinstance(node, exp.Create | exp.Drop | exp.Alter | exp.Into):
                kinds.append("schema")
            if isinstance(node, exp.DML | exp.TruncateTable | exp.Lock):
                kinds.append("write")
            if isinstance(node, exp.Update | exp.Delete | exp.TruncateTable) and not node.args.get("where"):
                all_rows = True
            if isinstance(node, exp.Table):
                tables.add(node.name.lower())
    return Reading(max(kinds, key=KINDS.index), len(trees), tuple(sorted(tables)), all_rows)
