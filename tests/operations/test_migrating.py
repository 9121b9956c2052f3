from importlib import import_module

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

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
