"""Which tests CI repeats on PostgreSQL."""

import ast
import inspect
import re
from functools import cache
from pathlib import Path

TESTS = Path(__file__).parent
# These are about the gate, locks, migrations, backups, searches and sums.
FOLDERS_AND_FILES = [
    "audit",
    "backups",
    "calls",
    "history",
    "races",
    "scale",
    "upgrade",
    "engine/test_at_most_once.py",
    "engine/test_stale_claims.py",
    "lib/test_locks.py",
    "lib/test_prepared.py",
    "operations/test_migrating.py",
    "previews/test_rechecking.py",
    "usage/test_budgets.py",
    "usage/test_figures.py",
    "web/test_queue_order.py",
]
# A test that looks at queries, uses threads, or holds a NUL or half a character, which PostgreSQL refuses to store.
SIGNS = re.compile(r"\bconnections?[.\[]|\(connection\)|\bwork\(|num_queries|Thread|\\x00|\\0|\\u0000|\\ud[89a-f]")
FIXTURES = {"db", "transactional_db", "product"}


def worth_repeating(items):
    """Those whose result may depend on the database, and the first of each other file that uses it."""
    chosen, files = [], set()
    for item in items:
        if item.get_closest_marker("database"):
            chosen.append(item)
        elif _uses_database(item) and not item.get_closest_marker("slow"):
            if item.path not in files or _depends_on_database(item):
                chosen.append(item)
            files.add(item.path)
    return chosen


def _uses_database(item):
    return item.get_closest_marker("django_db") or FIXTURES.intersection(item.fixturenames)


def _depends_on_database(item):
    if any(item.path.is_relative_to(TESTS / name) for name in FOLDERS_AND_FILES):
        return True
    return bool(SIGNS.search(inspect.getsource(item.function) + _shared_code(item.path)))


@cache
def _shared_code(file):
    """A file's constants, fixtures and helpers, which any of its tests may use."""
    nodes = [node for node in ast.parse(file.read_text()).body if not isinstance(node, ast.Import | ast.ImportFrom)]
    return "\n".join(ast.unparse(node) for node in nodes if not getattr(node, "name", "").lower().startswith("test"))
