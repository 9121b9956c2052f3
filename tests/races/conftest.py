"""Races on two connections. One transaction is paused at a chosen point while another runs, so timing plays no part."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from chatapp.audit import actions, chain
from chatapp.calls.evidence import integrity
from chatapp.calls.models import Call
from chatapp.lib import locks
from chatapp.lib.sqlite import base as sqlite
from tests.people import eventually

collect_ignore = [] if connection.vendor == "postgresql" else ["test_no_waiting.py"]  # SQLite has one writer.

WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def someone_waits():
    if connection.vendor == "sqlite":
        return len(sqlite._turn._line) > 1
    with connection.cursor() as cursor:
        return cursor.execute(WAITING).fetchone() is not None


def on_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


class Race:
    def __init__(self, monkeypatch):
        self._action, self._paused, self._released = None, threading.Event(), threading.Event()
        self._thread = None
        entry, append, commit = actions._entry, locks._append_to_chain, BaseDatabaseWrapper.commit

        def note_action(action, *args):
            if action == self._action and not self._thread:
                self._thread = threading.current_thread()
            return entry(action, *args)

        def pause_before(ending):
            def end(*args):
                if self._thread is threading.current_thread():
                    self.pause()
                ending(*args)

            return end

        monkeypatch.setattr(actions, "_entry", note_action)
        monkeypatch.setattr(locks, "_append_to_chain", pause_before(append))
        monkeypatch.setattr(BaseDatabaseWrapper, "commit", pause_before(commit))

    def pause(self):
        """The first to come here stays until the other side of the race has ended, or waits for it."""
        if not self._paused.is_set():
            if connection.vendor == "postgresql":  # On a slow machine, the other side can take longer than this limit.
                connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            self._paused.set()
            self._released.wait()

    @contextmanager
    def holding(self, work, *, at=None):
        """Run `work` until the transaction that records the action `at` has done all but end, or until a `pause`."""
        self._action = at
        with ThreadPoolExecutor(1) as thread:
            try:
                held = thread.submit(on_own_connection, work)
                eventually(lambda: self._paused.is_set() or (held.done() and held.exception()))
                assert self._paused.is_set(), held.result()
                yield held
            finally:
                self._released.set()
        held.result()

    def __call__(self, first, second, *, at=None):
        """Start `second` while `first` is held, and let it get as far as it can. Returns the results of both."""
        with ThreadPoolExecutor(1) as thread, self.holding(first, at=at) as held:
            other = thread.submit(on_own_connection, second)
            eventually(lambda: other.done() or someone_waits())
        return held.result(), other.result()


@pytest.fixture
def race(transactional_db, monkeypatch, caplog):
    yield Race(monkeypatch)
    assert [record.message for record in caplog.get_records("call") if record.exc_info] == []
    chain.verify()
    for pk in Call.objects.values_list("pk", flat=True):
        integrity.check(integrity.history_of(pk))
