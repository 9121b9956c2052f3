"""Django's sessions and password sign-in, with the two queries that every request and page update makes prepared."""

from datetime import datetime
from typing import Any

from django.contrib.auth import backends
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.prepared import Prepared


@Prepared
def _session(key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)


@Prepared
def _active_user(pk: int) -> QuerySet[User]:
    return User.objects.active_people().filter(pk=pk)


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        if self.session_key and (found := _session.first(self.session_key, timezone.now())):
            return self.decode(found.session_data)
        return super().load()  # This also forgets a key that is not valid.

    @locks.transaction()  # Django's own transaction would run alone.
    def save(self, must_create: bool = False) -> None:
        super().save(must_create)


class PasswordBackend(backends.ModelBackend):
    def user_can_authenticate(self, user: Any) -> bool:
        return bool(user.is_active_person)

    def get_user(self, user_id: int) -> User | None:
        return _active_user.first(user_id)
