from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from chatapp.audit.keys import keyed


class AppendOnly(Exception):
    pass


class EntryQuerySet(models.QuerySet["Entry"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly


class Entry(models.Model):
    """One step that someone, or Sayso itself, took. It holds ids and keyed hashes, never content."""

    # Counts from 1 without gaps, which a database's own sequence does not after a rollback.
    id = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=64)
    # Plain ids, not foreign keys: an entry outlives what it is about.
    actor_id = models.BigIntegerField(null=True)
    subject_id = models.CharField(max_length=64, db_index=True)
    facts = models.JSONField(default=dict)
    previous = models.CharField(max_length=64)  # the hash of the row before
    hash = models.CharField(max_length=64)

    objects = EntryQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnly
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def expected_hash(self) -> str:
        return keyed("row", self.id, self.at, self.action, self.actor_id, self.subject_id, self.facts, self.previous)


class KeyMarks(models.Model):
    """One row, which says what keys this database is kept with. A mark names a key without giving it away."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    evidence = models.CharField(max_length=16)  # the audit and receipt keys, which never change
    encryption = models.CharField(max_length=16)  # the key that secrets are written with
    signing = models.CharField(max_length=16)
    signing_version = models.PositiveIntegerField()
