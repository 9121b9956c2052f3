"""Writing rows by statements that are made once. Django makes each anew, which costs several times the write.

They are for the writes that every message or click makes. Like `bulk_create` and `update`, they call no model's `save`.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import DEFAULT_DB_ALIAS, connections, models

M = TypeVar("M", bound=models.Model)

AT_ONCE = 32  # rows in one statement


def insert(row: M) -> M:
    insert_all([row])
    return row


def insert_all(rows: Sequence[models.Model], *, on_conflict: str = "") -> None:
    """They are of one model. With `on_conflict`, which is the SQL after those words, they do not get their ids."""
    connection = connections[DEFAULT_DB_ALIAS]
    for start in range(0, len(rows), AT_ONCE):
        batch = rows[start : start + AT_ONCE]
        sql, fields, gives_ids = _insertion(type(batch[0]), len(batch), on_conflict)
        values = [field.get_db_prep_save(field.pre_save(row, True), connection) for row in batch for field in fields]
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            if gives_ids:
                for row, [pk] in zip(batch, sorted(cursor.fetchall()), strict=True):
                    row.pk = pk
        for row in batch:
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def store(row: models.Model, *names: str) -> None:
    """Save these fields of a row."""
    values = {name: getattr(row, _field(type(row), name).attname) for name in names}
    if not update(type(row), {"pk": row.pk}, **values):
        raise ObjectDoesNotExist(f"This {row._meta.model_name} is not stored.")


def change(row: models.Model, /, **values: Any) -> None:
    """Set these fields, and save them."""
    for name, value in values.items():
        setattr(row, name, value)
    store(row, *values)


def update(model: type[models.Model], where: dict[str, Any], /, **values: Any) -> int:
    """Set plain values in the rows whose fields equal `where`, in which none is None. Returns their number."""
    _check(where)
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update(model, tuple(values), tuple(where))
    given = zip(fields, [*values.values(), *where.values()], strict=True)
    with connection.cursor() as cursor:
        cursor.execute(sql, [field.get_db_prep_save(value, connection) for field, value in given])
        return int(cursor.rowcount)


def update_each(model: type[models.Model], name: str, by_pk: dict[Any, Any]) -> None:
    """Give one field another value in each of many rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, (field, key) = _update(model, (name,), ("pk",))
    prepared = [
        (field.get_db_prep_save(value, connection), key.get_db_prep_save(pk, connection)) for pk, value in by_pk.items()
    ]
    with connection.cursor() as cursor:
        cursor.executemany(sql, prepared)


def delete(model: type[models.Model], /, **where: Any) -> None:
    """For a model that no row points at."""
    _check(where)
    connection, fields = connections[DEFAULT_DB_ALIAS], [_field(model, name) for name in where]
    conditions = " AND ".join(f'"{field.column}" = %s' for field in fields)
    values = [field.get_db_prep_save(value, connection) for field, value in zip(fields, where.values(), strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(f'DELETE FROM "{model._meta.db_table}" WHERE {conditions}', values)


def _check(where: dict[str, Any]) -> None:
    if any(value is None for value in where.values()):  # where Django would have written IS NULL
        raise ValueError("A prepared statement cannot compare with None.")


def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name)


@cache
def _insertion(model: type[models.Model], count: int, on_conflict: str) -> tuple[str, list[Any], bool]:
    table, automatic = model._meta.db_table, model._meta.auto_field
    fields = [field for field in model._meta.concrete_fields if field is not automatic]
    columns, row = ", ".join(f'"{field.column}"' for field in fields), f"({', '.join(['%s'] * len(fields))})"
    sql = f'INSERT INTO "{table}" ({columns}) VALUES {", ".join([row] * count)}'
    if on_conflict:
        return f"{sql} ON CONFLICT {on_conflict}", fields, False
    return (f'{sql} RETURNING "{automatic.column}"', fields, True) if automatic else (sql, fields, False)


@cache
def _update(model: type[models.Model], names: tuple[str, ...], where: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields = [_field(model, name) for name in (*names, *where)]
    pairs = [f'"{field.column}" = %s' for field in fields]
    changes, conditions = ", ".join(pairs[: len(names)]), " AND ".join(pairs[len(names) :])
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {conditions}', fields
