"""Rate limits over a sliding window. They are counted in the database, so all processes share them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext, ngettext

from chatapp.accounts.models import Invitation, Use, User, fold_email
from chatapp.lib import locks, rows
from chatapp.lib.digest import digest
from chatapp.lib.errors import OverLimit, Refused
from chatapp.lib.prepared import Prepared

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


class TooOften(OverLimit):
    status = 429

    def __init__(self, cause: str, wait: timedelta) -> None:
        self.retry_after = max(1, math.ceil(wait.total_seconds()))
        if wait <= MINUTE:
            count = self.retry_after
            when = ngettext("Try again in %(count)s second.", "Try again in %(count)s seconds.", count)
        else:
            count = math.ceil(wait / MINUTE)
            when = ngettext("Try again in %(count)s minute.", "Try again in %(count)s minutes.", count)
        super().__init__(f"{cause} {when % {'count': count}}")


@dataclass(frozen=True)
class Limit:
    subject: tuple[object, ...]
    most: int
    window: timedelta
    cause: str

    @property
    def key(self) -> str:
        return digest("limit", *self.subject)  # people do type their password as their user name


def messages(user: User) -> Limit:
    most = settings.MESSAGES_PER_MINUTE
    cause = ngettext(
        "Not sent: you can send %(most)s message a minute.", "Not sent: you can send %(most)s messages a minute.", most
    )
    return Limit(("messages", user.pk), most, MINUTE, cause % {"most": f"{most:,}"})


def uploads(user: User) -> Limit:
    most = settings.UPLOADS_PER_HOUR
    cause = ngettext(
        "Not attached: you can upload %(most)s file an hour.",
        "Not attached: you can upload %(most)s files an hour.",
        most,
    )
    return Limit(("uploads", user.pk), most, HOUR, cause % {"most": f"{most:,}"})


def passwords(username: str, address: str) -> list[Limit]:
    """One address that guesses cannot lock the owner out from another. Without an address, only the name counts.

    Guesses count against one password, so a new one ends the wait, whoever sets it.
    The spellings of an address count together even if no account has it, or the limit would tell which ones have.
    """
    window, cause = 15 * MINUTE, gettext("There were too many wrong passwords.")
    name = username.upper().casefold()
    if "@" in name:
        name = fold_email(name)
    owners = User.objects.filter(Q(username__iexact=username) | Q(username__iexact=name))
    guessed = ("password", name, owners.values_list("password").first())
    by_name = [Limit(guessed, 50, window, cause), Limit((*guessed, address), 10, window, cause)]
    return [*by_name, Limit(("passwords from", address), 100, window, cause)] if address else by_name


def codes(user: User) -> Limit:
    return Limit(("codes", user.pk), 10, HOUR, gettext("There were too many wrong codes."))


def reset_links(email: str, address: str) -> list[Limit]:
    cause = gettext("Too many links were asked for.")
    by_email = [Limit(("reset", email.upper().casefold()), 5, HOUR, cause)]
    return [*by_email, Limit(("resets from", address), 50, HOUR, cause)] if address else by_email


def own_emails(user: User) -> Limit:
    return Limit(("own email", user.pk), 5, HOUR, gettext("You have given too many addresses."))


def addresses_as_names(invitation: Invitation) -> Limit:
    return Limit(("address as name", invitation.sha256), 10, HOUR, gettext("You have given too many addresses."))


@Prepared
def _count(key: str, now: datetime) -> QuerySet[Use, Any]:
    uses = Use.objects.filter(key=key, expires_at__gt=now)
    return uses.values("key").annotate(count=Count("key")).values_list("count", flat=True)


@locks.any_transaction()
def spend(*limits: Limit, amount: int = 1) -> list[Use]:
    """Raises TooOften. In an action's transaction, what the action goes on to refuse does not count."""
    locks.counters("limit", *(limit.key for limit in limits))
    now = timezone.now()
    for limit in limits:
        if amount > limit.most:
            raise Refused(limit.cause)
        if sum(_count(limit.key, now)) + amount <= limit.most:
            continue
        newest_first = Use.objects.filter(key=limit.key, expires_at__gt=now).order_by("-expires_at")
        if in_the_way := newest_first[limit.most - amount :].first():
            raise TooOften(limit.cause, in_the_way.expires_at - now)
    uses = [Use(key=limit.key, expires_at=now + limit.window) for limit in limits for _ in range(amount)]
    rows.insert_all(uses)
    return uses


@contextmanager
def guess(*limits: Limit) -> Iterator[None]:
    """Counts if the block raises, so use it outside a transaction. It pays first, or parallel guesses would be free."""
    uses = spend(*limits)
    yield
    with locks.transaction():
        Use.objects.filter(pk__in=[use.pk for use in uses]).delete()


def forget(*limits: Limit) -> None:
    Use.objects.filter(key__in=[limit.key for limit in limits]).delete()


def lapsed() -> QuerySet[Use]:
    """Not at once, so that the sweep clears a minute's in one go."""
    return Use.objects.filter(expires_at__lte=timezone.now() - MINUTE)


def forget_lapsed() -> None:
    locks.delete_unheld(Use.objects.filter(expires_at__lte=timezone.now()))
