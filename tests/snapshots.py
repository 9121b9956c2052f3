"""Putting back the rows that a set-up made, which is quicker than making them again."""

from django.apps import apps
from django.db import connection, transaction


def take():
    """The rows of each table that has any. Content types are Django's, and come and go by themselves."""
    models = apps.get_models(include_auto_created=True)
    tables = {model._meta.db_table for model in models if model._meta.managed} - {
        "django_content_type",
        "auth_permission",
    }
    with connection.cursor() as cursor:
        found = {table: cursor.execute(f'SELECT * FROM "{table}"').fetchall() for table in sorted(tables)}
    return {table: rows for table, rows in found.items() if rows}


def put_back(snapshot):
    with transaction.atomic(), connection.cursor() as cursor:
        for table, rows in snapshot.items():
            cursor.executemany(f'INSERT INTO "{table}" VALUES ({", ".join(["%s"] * len(rows[0]))})', rows)
