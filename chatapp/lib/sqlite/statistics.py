"""Fixed statistics for SQLite's planner, so that a query has the same plan in a test as after years of use.

Without any, it expects ten rows for each value in an index, and may read every waiting call to find those of a turn.
Those that `PRAGMA optimize` gathers do not help. They hold only the average rows for each value, and nearly all calls
are finished, so it would read them all to find the few in a rare state. `tests/scale` shows that.
"""

from typing import Any

from django.db import connection

from chatapp.lib import locks

ROWS, USUAL = 1_000_000, 10
# Roughly how many values there are, where they are few: by column, or by index for one on an expression.
VALUES = {
    "state": 200,  # fewer, but those that queries ask for are the rare ones
    "group_id": 10,
    "added_group_id": 10,
    "manager_id": 100,
    "server_id": 10,
    "endpoint": 10,
    "tool": 50,
    "model_id": 5,
    "owner_id": 1000,
    "user_id": 1000,
    "requester_id": 1000,
    "calls_by_server": 5,
    "calls_by_tool": 500,
    "calls_by_name": 1000,
}
PARTIAL = {
    "restored_calls": 100,
    "calls_past_waiting": ROWS // 2,
    "open_requirements": ROWS // 100,
    "stage_manager": ROWS // 10,
    "stage_added_group": ROWS // 100,
    "stage_escalates_at": 100,
    "stuck_stages": 100,
    "one_stream_per_turn": 100,
}
_LARGE = (*(f"conversations_{name}" for name in ("call", "turn", "response", "requirement")), "approvals_decision")
_COLUMNS = """SELECT coalesce(c.name, i.name) FROM pragma_index_list(%s) i, pragma_index_info(i.name) c
    WHERE i.name = %s ORDER BY c.seqno"""


def install(**_: Any) -> None:
    """After each `migrate`."""
    if connection.vendor != "sqlite":
        return
    with locks.policy(), connection.cursor() as cursor:
        cursor.execute("ANALYZE sqlite_master")  # makes the table
        cursor.execute("DELETE FROM sqlite_stat1")
        for table in _LARGE:
            listed = cursor.execute('SELECT name FROM pragma_index_list(%s) WHERE partial OR NOT "unique"', [table])
            for [index] in listed.fetchall():
                columns = [name for [name] in cursor.execute(_COLUMNS, [table, index]).fetchall()]
                figures = _figures(PARTIAL.get(index, ROWS), columns)
                cursor.execute("INSERT INTO sqlite_stat1 VALUES (%s, %s, %s)", [table, index, figures])
        cursor.execute("ANALYZE sqlite_master")  # reads it


def _figures(rows: int, columns: list[str]) -> str:
    """The rows in an index, then those that are equal in its first column, in its first two, and so on."""
    figures = [rows]
    for column in columns:
        figures.append(figures[-1] // VALUES[column] if column in VALUES else min(figures[-1] // 2, USUAL))
    return " ".join(str(max(figure, 1)) for figure in figures)
