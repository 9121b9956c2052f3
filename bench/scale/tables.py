"""Rows straight into the database. `bulk_create` would take minutes for a million."""

from typing import Any

from django.core.management.color import no_style
from django.db import connection
from django.db.models import Max, Model


class Table:
    """Values that vary are given as the database takes them: times, UUIDs and JSON as text."""

    def __init__(self, model: type[Model], /, **constant: Any) -> None:
        self._model, self._rows, self.name = model, [], model._meta.db_table
        sample, fields = model(**constant), model._meta.concrete_fields
        self._usual = {
            each.attname: each.get_db_prep_save(getattr(sample, each.attname), connection) for each in fields
        }
        self._columns = ", ".join(connection.ops.quote_name(each.column) for each in fields)
        is_numbered = model._meta.pk.get_internal_type() not in ("UUIDField", "OneToOneField")
        self.last = model.objects.aggregate(last=Max("pk", default=0))["last"] if is_numbered else 0

    def add(self, **values: Any) -> Any:
        """Returns its id."""
        self.last += 1
        key = self._model._meta.pk.attname
        row = {**self._usual, key: self.last, **values}
        self._rows.append(tuple(row.values()))
        return row[key]

    def write(self) -> None:
        target = f"{self._model._meta.db_table} ({self._columns})"
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                marks = ", ".join("?" * len(self._usual))
                connection.connection.executemany(f"INSERT INTO {target} VALUES ({marks})", self._rows)
            else:
                with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                    for row in self._rows:
                        copy.write_row(row)
            for statement in connection.ops.sequence_reset_sql(no_style(), [self._model]):
                cursor.execute(statement)
        self._rows.clear()
