"""An empty database gets its tables in one step. They must be those that the migrations would have made."""

import json

import pytest

from tests.product import Product

pytestmark = [pytest.mark.slow, pytest.mark.database, pytest.mark.timeout(300)]

# Without what a table's history decides: the order of its columns, and the names that Django makes up.
DESCRIBE = """
import json
from django.apps import apps
from django.db import connection
named = {part.name for model in apps.get_models() for part in (*model._meta.indexes, *model._meta.constraints)}
found, look = {}, connection.introspection
with connection.cursor() as cursor:
    for table in look.table_names(cursor):
        columns = {column.name: column._asdict() for column in look.get_table_description(cursor, table)}
        constraints = [
            json.dumps(constraint | {"name": name if name in named else None}, sort_keys=True)
            for name, constraint in look.get_constraints(cursor, table).items()
        ]
        cursor.execute(f'SELECT count(*) FROM "{table}"')
        found[table] = {"columns": columns, "constraints": sorted(constraints), "rows": cursor.fetchone()[0]}
    if connection.vendor == "sqlite":
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type IN ('index', 'trigger', 'view')")
    else:
        cursor.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = current_schema() UNION ALL "
            "SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal"
        )
    found["in SQL"] = {name: sql for name, sql in cursor.fetchall() if name in named or "TRIGGER" in (sql or "")}
print(json.dumps(found))
"""
IN_ONE_STEP = "from chatapp.operations.migrating import run_migrations; run_migrations()"
ONE_BY_ONE = "from django.core.management import call_command; call_command('migrate', verbosity=0)"


def tables(folder, code):
    folder.mkdir()
    with Product(folder) as product:
        return json.loads(product.run("shell", "--no-imports", "-c", code + DESCRIBE).stdout)


def test_they_have_the_same_columns_constraints_indexes_triggers_and_rows(tmp_path):
    made, migrated = tables(tmp_path / "made", IN_ONE_STEP), tables(tmp_path / "migrated", ONE_BY_ONE)
    assert made.keys() == migrated.keys() > {"audit_entry", "django_migrations"}
    for name in migrated:
        assert made[name] == migrated[name], name
