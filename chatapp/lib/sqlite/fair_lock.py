import threading
from collections import deque


class FairLock:
    """First come, first served. A `threading.Lock` lets newcomers pass, and under load a waiter can starve."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()  # the first holds the lock

    def acquire(self, timeout: float) -> bool:
        ticket = threading.Event()
        with self._guard:
            self._line.append(ticket)
            if len(self._line) == 1:
                return True
        ticket.wait(timeout)
        with self._guard:
            if not ticket.is_set():
                self._line.remove(ticket)
            return ticket.is_set()

    def release(self) -> None:
        with self._guard:
            self._line.popleft()
            if self._line:
                self._line[0].set()
