"""How much the database does, which unlike time does not depend on the machine."""

from django.db import connection, transaction

_READ = """SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_user_tables
    WHERE relname = ANY(%s)"""


def work(request, tables):
    """SQLite's steps, or the rows that PostgreSQL reads from each of these tables.

    Name only tables that grow. Whether PostgreSQL reads a small one whole depends on what earlier tests left behind.
    """
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 10)
        request()
        connection.connection.set_progress_handler(None, 0)
        return {"steps": len(steps)}
    with connection.cursor() as cursor, transaction.atomic():
        cursor.execute("SET LOCAL enable_seqscan = off")  # a test's tables are small enough to be read whole
        cursor.execute("SET LOCAL jit = off")  # which the cost of a forbidden scan would set off
        start = dict(cursor.execute(_READ, [tables]).fetchall())
        request()
        end = dict(cursor.execute(_READ, [tables]).fetchall())
    return {table: end[table] - start[table] for table in tables}
