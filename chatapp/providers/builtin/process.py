"""The parent's handle on the built-in model. It imports nothing from the `local` extra."""

import logging
import secrets
import threading
from pathlib import Path

from chatapp.lib.child import Child
from chatapp.lib.ports import free_port
from chatapp.providers.builtin.status import Report, Status

logger = logging.getLogger(__name__)


class BuiltinModel:
    """`source` is "" for the default model, "owner/repo/file.gguf" for a hub file, or the path of a GGUF file."""

    def __init__(self, source: str, cache_dir: Path, on_status: Report) -> None:
        port = free_port()
        self.base_url = f"http://127.0.0.1:{port}/v1"
        self.api_key = secrets.token_urlsafe(32)
        self._log_file = cache_dir / "model.log"
        self._cache_dir = cache_dir
        self._is_downloading = False
        self._on_status = on_status
        self._child: Child | None = None
        self._settings = {
            "source": source,
            "cache_dir": str(cache_dir),
            "log_file": str(self._log_file),
            "port": port,
            "api_key": self.api_key,
        }

    def start(self) -> None:
        """Return at once; `on_status` hears the rest from a thread."""
        try:
            self._child = Child("chatapp.providers.builtin.worker", self._settings, self._log_file)
        except OSError as error:
            self._report(Status("failed", "", message=f"The built-in model could not be started: {error}."))
        else:
            threading.Thread(target=self._follow, args=[self._child], name="builtin-model", daemon=True).start()

    def stop(self) -> None:
        child, self._child = self._child, None
        if not child:
            return
        if self._is_downloading:
            # Nothing resumes these gigabytes. The child still holds the cache's lock, so they are its own.
            for leftover in self._cache_dir.rglob("*.incomplete"):
                leftover.unlink(missing_ok=True)
        child.stop()

    def _follow(self, child: Child) -> None:
        status = Status("starting", "")
        for message in child.messages():
            status = Status(**message)
            self._is_downloading = status.stage == "downloading"
            if child is self._child:
                self._report(status)
        self._is_downloading = False
        code = child.wait()
        if child is self._child and status.stage != "failed":
            cause = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
            advice = f"check that there is enough free memory, and see {self._log_file}"
            self._report(Status("failed", status.model, message=f"The built-in model {cause}; {advice}."))

    def _report(self, status: Status) -> None:
        try:
            self._on_status(status)
        except Exception:  # One lost progress update must not cost the listener "ready".
            logger.exception("Could not report the built-in model's status")
