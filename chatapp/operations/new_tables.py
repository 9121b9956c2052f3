"""Making the tables of an empty database in one step.

Running the migrations one by one takes many seconds, since Django rebuilds most models for each operation. With
no rows to convert, the result is the same, which `tests/operations/test_new_tables.py` checks on both databases.
"""

from collections.abc import Collection

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

WRITTEN_IN_SQL = "procrastinate"  # Its models do not say what its migrations make, so `migrate` has to run them.


def make(only: Collection[tuple[str, str]] | None = None) -> None:
    """As every migration leaves them, or `only` those named. They are recorded as applied."""
    executor, state = MigrationExecutor(connection), ProjectState()
    migrations = [
        migration
        for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        if migration.app_label != WRITTEN_IN_SQL and (only is None or (migration.app_label, migration.name) in only)
    ]
    for migration in migrations:
        migration.mutate_state(state, preserve=False)
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in state.apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration in migrations:
            executor.record_migration(migration)  # type: ignore[arg-type, call-arg]
