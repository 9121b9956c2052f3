"""The rows that say which sessions are kept, and when each ends. `mcp.pool` has their connections."""

from collections import Counter
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from chatapp import live
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.live import topics
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.mcp.wire import Ticket
from chatapp.servers.models import KeptSession, Server

IDLE = timedelta(minutes=30)
MOST_FOR_ONE_PERSON = 10
MOST_PROGRAMS = 20  # Each local server's session is a process.
MOST_IN_ALL = 200


class Place(NamedTuple):
    """Whose session it is. Nothing is shared between two places."""

    key: str
    user_id: int
    server_id: int


class Ended(NamedTuple):
    place: Place
    holder: str
    ticket: Ticket
    access: Access | None  # with which a new connection may tell the server


def open_sessions() -> QuerySet[KeptSession]:
    return KeptSession.objects.filter(holder__gt="")  # Unlike "not empty", this can use the index.


def has_ended(place: Place) -> bool:
    ended = KeptSession.objects.filter(Q(holder="") | Q(expires_at__lte=timezone.now()), is_blank=False)
    return ended.filter(**place._asdict()).exists()


def is_used(place: Place) -> bool:
    """Whether a session is open there that calls may have left something in."""
    return open_sessions().filter(is_blank=False, **place._asdict()).exists()


def ticket_at(place: Place, access: Access | None = None) -> Ticket | None:
    """The ticket of the session that is open there. With `access`, only if it may be used that way now."""
    rows = open_sessions().filter(**place._asdict())
    if access:
        rows = rows.filter(terms=_terms(access), expires_at__gt=timezone.now())
    return _ticket(rows.first())


def take_over(place: Place, holder: str) -> bool:
    """Become the holder of the session there. True if another connection was, and has been told to close."""
    others = open_sessions().filter(**place._asdict()).exclude(holder=holder)
    other = others.values_list("holder", flat=True).first()
    if not other or not others.update(holder=holder):
        return False
    live.publish(topics.session(other), "released")
    return True


def keep(
    place: Place, access: Access, holder: str, found: Ticket | None, ticket: Ticket, only_reads: bool = False
) -> tuple[Ticket, bool]:
    """Note that a call is about to go in `ticket`'s session, where `ticket_at` gave `found`.

    Returns the session to send it in, and whether an earlier one was lost.
    """
    expires_at = timezone.now() + timedelta(seconds=access.server.seconds_per_call) + IDLE
    with locks.transaction():
        rows = KeptSession.objects.select_for_update()
        row, is_first = rows.get_or_create(**place._asdict(), defaults={"expires_at": expires_at})
        latest = ticket_at(place, access)
        if latest and latest != found and latest.version:
            ticket = latest  # Another worker has opened one meanwhile, for a call that went at the same time.
        is_new = _ticket(row) != ticket
        was_lost = is_new and not is_first and not row.is_blank
        row.is_blank = only_reads and (is_new or row.is_blank)
        if row.holder not in ("", holder):
            live.publish(topics.session(row.holder), "released")
        row.terms, row.holder, row.expires_at, row.is_in_use = _terms(access), holder, expires_at, True
        row.session_id, row.version = ticket.session_id, ticket.version
        row.save()
    if is_new:
        _expire_surplus(open_sessions().filter(user=place.user_id), MOST_FOR_ONE_PERSON)
        _expire_surplus(open_sessions().filter(server__transport=Server.Transport.STDIO), MOST_PROGRAMS)
        _expire_surplus(open_sessions(), MOST_IN_ALL)
    return ticket, was_lost


def start_idling(holder: str) -> bool:
    """False if this connection holds no session any more."""
    now = timezone.now()
    held = KeptSession.objects.filter(holder=holder, expires_at__gt=now)
    return bool(held.update(expires_at=now + IDLE, is_in_use=False))


def forget(sessions: QuerySet[KeptSession]) -> None:
    """No call will be told of these. The sweep ends them, and deletes their rows."""
    sessions.update(key=None)


def expire(sessions: QuerySet[KeptSession]) -> None:
    """No call will go in these, and the sweep ends them."""
    sessions.update(expires_at=timezone.now())


def disown(sessions: QuerySet[KeptSession]) -> None:
    """For sessions that another installation may be using. The sweep ends them without a word to their servers."""
    sessions.update(terms="")


def end_unwanted() -> list[Ended]:
    """End each session that has expired, or that its person may no longer use in the way that it was opened."""
    is_off = cache(why_off)
    usable_by = cache(lambda user: set(Server.objects.usable_by(user).values_list("pk", flat=True)))
    ended = []
    for row in open_sessions().prefetch_related("user", "server__owner"):
        user, server, access = row.user, row.server, None
        if user and server and not is_off(server):
            terms = _terms(Access(server, server.may_be_private, server.account_of(user)))
            is_wanted = row.key and user.is_active and server.pk in usable_by(user)
            if row.terms == terms and is_wanted and row.expires_at > timezone.now():
                continue
            if row.terms == terms and row.version and not row.is_in_use:
                access = Access.of(server, user)
        if _end(row):
            key = "" if row.is_blank else row.key or ""  # No call has lost anything with it.
            place = Place(key, row.user_id or 0, row.server_id or 0)
            ended.append(Ended(place, row.holder, Ticket(row.session_id, row.version), access))
    ownerless = KeptSession.objects.filter(Q(key=None) | Q(user=None) | Q(server=None), holder="")
    if ownerless.exists():
        locks.delete_unheld(ownerless)
    return ended


@locks.transaction()
def _end(row: KeptSession) -> bool:
    """False if a call has taken the row since it was read."""
    unchanged = KeptSession.objects.filter(pk=row.pk, holder=row.holder, expires_at=row.expires_at)
    live.publish(topics.session(row.holder), "released")
    return bool(unchanged.update(holder="", session_id="", version=""))


def _ticket(row: KeptSession | None) -> Ticket | None:
    if not row or not row.holder:
        return None
    return Ticket(row.session_id, row.version)


def _terms(access: Access) -> str:
    """A renewed token leaves them as they are, and so does a sign-in that the server asked for."""
    server, account = access.server, access.account
    changed_at = account.changed_at if account else None
    return digest(server.destination, server.endpoint, access.allow_private, str(changed_at))


def _expire_surplus(sessions: QuerySet[KeptSession], most: int) -> None:
    """Whoever has the most gives up their least recently used, so that one person cannot push out the others'."""
    rows = list(sessions.filter(expires_at__gt=timezone.now()).order_by("expires_at").values_list("pk", "user"))
    while len(rows) > most:
        counts = Counter(user for _, user in rows)
        pk, user = max(rows, key=lambda row: counts[row[1]])
        rows.remove((pk, user))
        expire(KeptSession.objects.filter(pk=pk))
