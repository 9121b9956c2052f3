import re
from importlib import import_module

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from chatapp.lib import locks
from chatapp.operations import migrating


def test_a_database_that_a_later_release_migrated_is_refused(db):
    MigrationRecorder(connection).record_applied("policy", "9999_later")
    with pytest.raises(ImproperlyConfigured, match="A newer version of Sayso"):
        migrating.migrate()


def test_a_migration_that_this_release_squashed_is_not_taken_for_a_later_one(db, monkeypatch):
    squashed = import_module("chatapp.policy.migrations.0001_initial").Migration
    monkeypatch.setattr(squashed, "replaces", [("policy", "0001_earlier")])
    MigrationRecorder(connection).record_applied("policy", "0001_earlier")
    migrating.migrate()
    assert migrating.unknown([("policy", "0001_earlier"), ("policy", "9999_later")]) == {("policy", "9999_later")}


def test_a_slow_migration_keeps_its_connection_and_nothing_else_does(db, monkeypatch):
    def limit():
        return re.search(r"idle_in_transaction_session_timeout = '(\w+)'", locks.opening_statement())[1]

    seen = []
    monkeypatch.setattr(migrating, "_names_on_disk", lambda: {("policy", "9999_new")})
    monkeypatch.setattr(migrating, "call_command", lambda *args, **options: seen.append(limit()))
    migrating.update_tables()
    assert (seen, limit()) == (["0"], "15s")
