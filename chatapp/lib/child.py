"""A Python child process that cannot outlive its parent.

The parent writes one JSON line of settings to the child's standard input (a command line would show secrets to every
local user) and keeps the pipe open. However the parent ends, the system closes the pipe, and the child exits.
The child answers with JSON lines.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

Message = dict[str, Any]


class Child:
    def __init__(self, module: str, settings: Message, log_file: Path) -> None:
        log_file.parent.mkdir(parents=True, exist_ok=True)
        with log_file.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the parent, which decides when the child stops.
            )
        assert self._process.stdin and self._process.stdout
        self._lifeline, self._answers = self._process.stdin, self._process.stdout
        with suppress(BrokenPipeError):  # A child that is dead already shows as the end of its messages.
            self._lifeline.write(json.dumps(settings).encode() + b"\n")
            self._lifeline.flush()

    def messages(self) -> Iterator[Message]:
        """Yield what the child sends, until it ends."""
        with self._answers:
            for line in self._answers:
                with suppress(ValueError):  # A start-up hook of the interpreter may print before `attach` runs.
                    yield json.loads(line)

    def wait(self) -> int:
        return self._process.wait()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._lifeline.close()


def attach() -> tuple[Message, Callable[[Message], None]]:
    """In the child: return the settings and a function that sends a message, and exit when the parent is gone."""
    settings = json.loads(sys.stdin.buffer.readline())
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What libraries print goes to the log, not among the messages.
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def send(message: Message) -> None:
        os.write(answers, json.dumps(message).encode() + b"\n")

    return settings, send


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
