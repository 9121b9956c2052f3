"""Colouring code, in a process of its own.

A lexer's patterns can take minutes on a few lines, and nothing can interrupt a pattern in a thread. The child answers
one line of JSON with another, and ends when its parent's socket closes.
"""

import atexit
import json
import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name

LONGEST = 20_000  # Characters of one block.
# Processor time for one answer: a start, and more for each character of code, up to a limit.
FIRST_SECONDS, SECONDS_PER_CHARACTER, MOST_SECONDS = 0.25, 0.000_03, 2.0
MOST_LANGUAGES = 20  # In one answer. Each takes a while to load.
PATIENCE = 20  # Seconds on the clock, after which the child is taken to be stuck.

# By each of their names. A language that is not here needs no child.
_LEXERS = {alias: aliases[0] for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
_FORMATTER = HtmlFormatter(nowrap=True)

logger = logging.getLogger(__name__)


class Highlighter:
    """Colours the code of one answer, until that has taken more time than its length warrants."""

    def __init__(self) -> None:
        self._earned, self._spent = FIRST_SECONDS, 0.0
        self._languages: set[str] = set()
        self.has_failed = False  # through no fault of the code, so another try may colour it

    def html(self, code: str, language: str) -> str:
        """It is empty if the code is to stay plain."""
        lexer = _LEXERS.get(language.lower())
        if not lexer or len(code) > LONGEST or len(self._languages | {lexer}) > MOST_LANGUAGES:
            return ""
        self._earned = min(self._earned + SECONDS_PER_CHARACTER * len(code), MOST_SECONDS)
        seconds = min(self._earned - self._spent, FIRST_SECONDS + SECONDS_PER_CHARACTER * len(code))
        if seconds <= 0:
            return ""
        self._languages.add(lexer)
        answer = _child.ask(code, lexer, seconds)
        self.has_failed |= answer is None
        html, spent = answer or ("", 0)
        self._spent += spent if html else MOST_SECONDS
        return html


class _Child:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def ask(self, code: str, lexer: str, seconds: float) -> tuple[str, float] | None:
        with self._lock:
            try:
                connection = self._connection()
                connection.sendall(json.dumps([code, lexer, seconds]).encode() + b"\n")
                with connection.makefile("rb") as answers:
                    html, spent = json.loads(answers.readline())
            except (OSError, ValueError) as error:
                logger.warning("Code was left without colours, since their process failed: %r", error)
                self.stop()
                return None
        return html, spent

    def _connection(self) -> socket.socket:
        if self._running and self._running[0].poll() is not None:
            self.stop()
        if not self._running:
            ours, theirs = socket.socketpair()
            ours.settimeout(PATIENCE)
            with theirs:
                # By path and with -P: the child needs none of Sayso. Ctrl-C is for the parent.
                command = [sys.executable, "-P", str(Path(__file__)), str(theirs.fileno())]
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            self._running = process, ours
        return self._running[1]

    def stop(self) -> None:
        if self._running:
            (process, connection), self._running = self._running, None
            connection.close()
            process.kill()
            process.wait()


_child = _Child()
atexit.register(_child.stop)


def _coloured(code: str, name: str, seconds: float) -> tuple[str, float]:
    lexer, html = get_lexer_by_name(name, stripnl=False), ""
    began = time.process_time()
    with suppress(KeyboardInterrupt, Exception):
        try:
            # The timer counts processor time, so a busy machine does not set it off.
            signal.setitimer(signal.ITIMER_PROF, seconds)
            html = highlight(code, lexer, _FORMATTER)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return html, time.process_time() - began


if __name__ == "__main__":
    parent = socket.socket(fileno=int(sys.argv[1]))
    parent.setblocking(True)
    signal.signal(signal.SIGPROF, signal.default_int_handler)  # It raises KeyboardInterrupt, which no lexer catches.
    with suppress(ConnectionError):
        for line in parent.makefile("rb"):
            parent.sendall(json.dumps(_coloured(*json.loads(line))).encode() + b"\n")
