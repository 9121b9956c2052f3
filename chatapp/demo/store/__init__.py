"""The sample store, as its parent sees it: a real MCP server with data of its own, in a child process."""

import threading
from pathlib import Path

from chatapp.lib.child import Child

START_SECONDS = 60


class StoreError(RuntimeError):
    """The sample store did not start; the text says why."""


class SampleStore:
    def __init__(self, data_file: Path, port: int, token: str) -> None:
        self._settings = {"data_file": str(data_file), "port": port, "token": token}
        self._log_file = data_file.with_suffix(".log")
        self._child: Child | None = None
        self.url = f"http://127.0.0.1:{port}/mcp"

    def start(self) -> None:
        """Return when the store accepts connections."""
        self.stop()
        try:
            self._child = Child("chatapp.demo.store.server", self._settings, self._log_file)
        except OSError as error:
            raise StoreError(f"The sample store did not start: {error}.") from error
        deadline = threading.Timer(START_SECONDS, self._child.stop)
        deadline.start()
        try:
            answer = next(self._child.messages(), {"error": f"see {self._log_file}"})
        finally:
            deadline.cancel()
        if answer["error"]:
            self.stop()
            raise StoreError(f"The sample store did not start: {answer['error']}.")

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()
