"""Deciding many calls in one action. Each gets an ordinary vote, in a transaction of its own."""

import json
import logging
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.models.calls import find_visible
from chatapp.calls.review import actions, cautions
from chatapp.lib.errors import Conflict, Refused
from chatapp.lib.text import tidy

MOST_CALLS = 200
# What a row of the table shows in full. It depends on the call alone, so that the page and the API agree.
MOST_ARGUMENTS = 8
LONGEST_VALUE = 200
LONGEST_NAME = 60

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    id: UUID
    status: int  # as HTTP has it
    detail: str = ""  # why no vote was cast


def why_value_does_not_fit(value: Any) -> str:
    if isinstance(value, list | dict) and value:
        return _("It has a list or an object.")
    text = value if isinstance(value, str) else json.dumps(value)
    if "\n" in text:
        return _("It has text of several lines.")
    if len(text) > LONGEST_VALUE:
        return _("It has a value that is too long for the table.")
    return ""


def why_call_does_not_fit(arguments: dict[str, Any]) -> str:
    if len(arguments) > MOST_ARGUMENTS:
        return _("It has too many arguments for the table.")
    if any(len(name) > LONGEST_NAME or "\n" in name for name in arguments):
        return _("It has an argument whose name does not fit the table.")
    return next(filter(None, map(why_value_does_not_fit, arguments.values())), "")


def why_opened(call: Call, warnings: list[str]) -> str:
    """Why it can be approved only on its card. `warnings` are its `cautions`."""
    if warnings:
        return str(cautions.WORDS[warnings[0]])
    return why_call_does_not_fit(call.arguments)


def decide_each(user: User, revisions: list[tuple[UUID, int]], *, approve: bool, reason: str = "") -> list[Result]:
    """`revisions` has each call's id, and the revision that the voter saw. Call this outside a transaction."""
    if not 1 <= len(revisions) <= MOST_CALLS:
        raise Refused(_("Choose from 1 to %(most)s calls.") % {"most": MOST_CALLS})
    reason = tidy(reason, _("The reason"), actions.LONGEST_REASON)
    results, voted = [], set()
    for pk, revision in revisions:
        if pk in voted:
            results.append(Result(pk, Conflict.status, _("This call is in the list twice. You have voted once.")))
            continue
        results.append(_decide(user, pk, revision, approve, reason))
        if results[-1].status == 200:
            voted.add(pk)
        elif results[-1].status == 503:  # Every other call would fail alike.
            break
    untried = _("The database is unavailable, so this call was not tried. Decide it again later.")
    return results + [Result(pk, 503, untried) for pk, _revision in revisions[len(results) :]]


def find_decided(user: User, ids: list[UUID]) -> dict[UUID, Call]:
    """The calls as they are now. Empty during an outage, which must not hide the votes that were cast."""
    try:
        return Call.objects.visible_to(user).in_bulk(ids)
    except Exception as error:
        if not jobs.will_pass(error):
            raise
        return {}


def _decide(user: User, pk: UUID, revision: int, approve: bool, reason: str) -> Result:
    shortcut = actions.Shortcut(_check_needs_no_opening) if approve else None
    try:
        if not (call := find_visible(user, pk)):
            return Result(pk, 404, _("This call does not exist, or is not yours to see."))
        actions.decide(call, user, approve=approve, reason=reason, revision=revision, shortcut=shortcut)
    except Refused as refusal:
        return Result(pk, refusal.status, str(refusal))
    except Exception as error:
        if jobs.will_pass(error):
            logger.warning("call=%s was not decided, nor any after it: the database is unavailable", pk)
            words = _("The database is unavailable. Open the call later to see whether your vote was stored.")
            return Result(pk, 503, words)
        logger.exception("call=%s could not be decided", pk)
        return Result(pk, 500, _("Something went wrong. Open the call to see whether your vote was stored."))
    return Result(pk, 200)


def _check_needs_no_opening(call: Call) -> None:
    if why := why_opened(call, cautions.of(call)):
        raise Conflict(_("Open this call to approve it. %(why)s") % {"why": why})
