"""PostgreSQL with transactions that run one at a time, as they do on SQLite.

What an action has read then stays true until it commits. Each action appends to the audit chain, so it would have to
wait its turn in any case. Reads outside a transaction wait for nothing.
"""

from typing import Any

from django.db.backends.postgresql import base

# A process that freezes while it holds the lock loses its connection, and the others go on.
TAKE_TURN = """
SELECT set_config('idle_in_transaction_session_timeout', '15s', true), set_config('lock_timeout', '30s', true);
SELECT pg_advisory_xact_lock(hashtext('sayso.write'))
"""


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        try:
            with self.wrap_database_errors:
                self.connection.execute(TAKE_TURN)
        except BaseException:
            self.close()  # `atomic` has not begun, so nothing else would end this transaction
            raise

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and not self._answers(connection):
            connection = super().get_new_connection(conn_params)
        return connection

    def _answers(self, connection: Any) -> bool:
        """The pool's own check sleeps after each dead connection, and a restart of the server leaves them all dead."""
        assert self.pool
        try:
            self.pool.check_connection(connection)
        except self.Database.OperationalError:
            self.pool.putconn(connection)
            return False
        return True
