"""PostgreSQL, where every transaction begins with the policy lock. Reads outside a transaction wait for nothing."""

from typing import Any

from django.db.backends.postgresql import base

from chatapp.lib import locks


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        try:
            with self.wrap_database_errors:
                self.connection.execute(locks.opening_statement())
        except BaseException:
            self.close()  # `atomic` has not begun, so nothing else would end this transaction
            raise

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """The pool's own check sleeps after each dead connection, and a restart of the server leaves them all dead."""
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool:
                return connection
            try:
                self.pool.check_connection(connection)
                return connection
            except self.Database.OperationalError:
                self.pool.putconn(connection)
