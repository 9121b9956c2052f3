"""Remembering which idempotency keys a person has used."""

import time
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import KeyedRequest, User
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict
from chatapp.lib.text import tidy

LONGEST_KEY = 255
LIFE = timedelta(days=30)
WAIT_SECONDS = 20
LONGEST_REQUEST = timedelta(minutes=10)


def tidy_key(key: str) -> str:
    return tidy(key, _("The idempotency key"), LONGEST_KEY)


@locks.transaction()
def claim(user: User | None, target: str, key: str, content: str, browser: str = "") -> tuple[KeyedRequest, bool]:
    """The row for this key, and whether this request is the first with it.

    A key belongs to its person. If a browser is named it belongs to that, and so outlasts the browser's session.
    """
    stored_key = digest("idempotency", browser or (user and user.pk), target, key)
    locks.counters("idempotency", stored_key)
    locks.delete_unheld(KeyedRequest.objects.filter(created_at__lte=timezone.now() - LIFE))
    keyed, is_first = KeyedRequest.objects.get_or_create(key=stored_key, defaults={"user": user, "content": content})
    if keyed.content != content:
        raise Conflict(_("Another request was already sent with this idempotency key."))
    return keyed, is_first


def claim_or_wait(user: User | None, target: str, key: str, content: str, browser: str = "") -> KeyedRequest:
    """Without an outcome, the row is this request's to finish or release. Call this outside a transaction."""
    deadline, pause = time.monotonic() + WAIT_SECONDS, 0.05
    while True:
        keyed, is_first = claim(user, target, key, content, browser)
        if is_first or keyed.outcome is not None:
            return keyed
        if timezone.now() - keyed.created_at > LONGEST_REQUEST:
            raise Conflict(
                _(
                    "The first request with this idempotency key was interrupted, and may have been done. "
                    "Look whether it was, and if not, send it with a new key."
                )
            )
        if time.monotonic() > deadline:
            raise Conflict(_("The first request with this idempotency key has not ended yet. Send it again later."))
        time.sleep(pause)
        pause = min(2 * pause, 2)


@locks.transaction()
def finish(keyed: KeyedRequest, outcome: dict[str, Any]) -> None:
    KeyedRequest.objects.filter(pk=keyed.pk).update(outcome=outcome)


@locks.transaction()
def release(keyed: KeyedRequest) -> None:
    """For a request that was refused. It did nothing, so its key is free for the next try."""
    KeyedRequest.objects.filter(pk=keyed.pk).delete()
