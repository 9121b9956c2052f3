"""The product in this process, for the harnesses that go through all of it."""

import logging
from contextlib import contextmanager

from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider
from tests.team import Team, running_jobs


@contextmanager
def running_team(**options):
    with FakeProvider() as provider, Ledger(token="store-token-4f9a1c") as ledger, running_jobs() as loop:
        yield Team(loop, provider, ledger, {}, "direct", **options)


class _Faults(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.errors = []

    def emit(self, record):
        if record.exc_info:
            self.errors.append(record.exc_info[1])


@contextmanager
def raising_what_is_logged():
    """A job or a request's handler only logs an error that it did not expect."""
    faults, root = _Faults(), logging.getLogger()
    root.addHandler(faults)
    try:
        yield
    finally:
        root.removeHandler(faults)
        if faults.errors:
            raise faults.errors[0]
