import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from chatapp.operations import migrating


def test_a_database_that_a_later_release_migrated_is_refused(db):
    MigrationRecorder(connection).record_applied("policy", "9999_later")
    with pytest.raises(ImproperlyConfigured, match="A newer version of Sayso"):
        migrating.migrate()
