"""How much the database does, which unlike time is the same on every run."""

from django.db import connection, transaction

_READ = """SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::bigint FROM pg_stat_xact_user_tables
    WHERE relname LIKE %s"""


def work(request, table=""):
    """SQLite's steps, or the rows that PostgreSQL reads from this table or from all."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        request()
        connection.connection.set_progress_handler(None, 0)
        return len(steps)
    if table:
        connection.cursor().execute(f"ANALYZE {table}")
    with connection.cursor() as cursor, transaction.atomic():
        cursor.execute("SET LOCAL enable_seqscan = off")  # a test's tables are small enough to be read whole
        cursor.execute("SET LOCAL jit = off")  # which the cost of a forbidden scan would set off
        [start] = cursor.execute(_READ, [table or "%"]).fetchone()
        request()
        return cursor.execute(_READ, [table or "%"]).fetchone()[0] - start
