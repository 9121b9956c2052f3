"""Whether a statement changes every row of a table, as far as its text tells."""

from sqlglot import exp


def changes_all_rows(tree: exp.Expr) -> bool:
    for node in tree.find_all(exp.TruncateTable, exp.Update, exp.Delete, exp.Merge):
        if isinstance(node, exp.Merge):
            if _merges_all_rows(node):
                return True
        elif not isinstance(node.parent, exp.When):
            where = node.args.get("where")
            if not where or not _narrows(where.this):
                return True
    return False


def _merges_all_rows(merge: exp.Merge) -> bool:
    for when in merge.args["whens"].expressions:
        if _narrows(when.args.get("condition")):
            continue
        if when.args.get("source"):  # WHEN NOT MATCHED BY SOURCE
            return True
        if when.args.get("matched") and not _narrows(merge.args.get("on")):
            return True
    return False


def _narrows(condition: exp.Expr | None) -> bool:
    """False for `1 = 1`, `id = id` and `id = 7 OR true`. Other conditions may still hold for every row."""
    if condition is None:
        return False
    condition = condition.unnest()
    if isinstance(condition, exp.Or):
        return all(_narrows(part) for part in condition.flatten())
    if isinstance(condition, exp.And):
        return any(_narrows(part) for part in condition.flatten())
    if isinstance(condition, exp.EQ | exp.GTE | exp.LTE | exp.NullSafeEQ):
        left, right = condition.left.unnest(), condition.right.unnest()
        if isinstance(left, exp.Column) and isinstance(right, exp.Column):
            return _spelling(left) != _spelling(right)
    return condition.find(exp.Column) is not None


def _spelling(column: exp.Column) -> list[str]:
    return [part.name.lower() for part in column.parts]
