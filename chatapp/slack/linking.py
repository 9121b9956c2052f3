"""Linking a person to a Slack account: a signed-in page shows a code, they give it in Slack, and they confirm.

Without the last step, whoever saw the code or talked its owner out of it could vote in their name.
"""

import secrets
import unicodedata
from dataclasses import asdict, dataclass

from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.accounts import limits, two_factor
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.notifications.actions import outdate_slack_messages
from chatapp.notifications.models import SlackAccount
from chatapp.slack.models import LinkCode

MOST_CODES = 10  # an hour: those that a person asks for, and the wrong ones that a Slack account gives
_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that can be taken for another


@dataclass(frozen=True)
class Member:
    """A Slack account, as Slack names it in a click or a command."""

    team_id: str
    member_id: str
    name: str

    @property
    def account(self) -> SlackAccount | None:
        stored = SlackAccount.objects.filter(team_id=self.team_id, member_id=self.member_id)
        return next((each for each in stored.select_related("user") if not each.is_void), None)


def open_code(user: User) -> LinkCode | None:
    return next((each for each in LinkCode.objects.filter(user=user) if each.is_open), None)


@locks.policy()
def start(user: User) -> None:
    _check_may_link(user)
    limits.spend(limits.Limit(("slack codes", user.pk), MOST_CODES, limits.HOUR, _("You asked for too many codes.")))
    LinkCode(user=user, code="".join(secrets.choice(_LETTERS) for _letter in range(10))).save()


def give_code(member: Member, typed: str) -> User:
    """Returns the code's owner, who has yet to confirm."""
    code = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).upper()
    subject = ("slack guesses", member.team_id, member.member_id)
    with limits.guess(limits.Limit(subject, MOST_CODES, limits.HOUR, _("There were too many wrong codes."))):
        if owner := _claim(member, code):
            return owner
        raise Refused(_("This code is not right, has expired or was used already. Get a new one in Sayso."))


@locks.policy()
def _claim(member: Member, code: str) -> User | None:
    if account := member.account:
        words = _("This Slack account is linked to %(name)s already. To undo that, send /sayso unlink.")
        raise Conflict(words % {"name": account.user.username})
    asked = LinkCode.objects.filter(code=code).first()
    if not asked or not asked.is_open:
        return None
    if asked.member_id not in ("", member.member_id):
        asked.delete()  # Two accounts know it, and the first may be the impostor.
        return None
    LinkCode.objects.filter(pk=asked.pk).update(**asdict(member))
    return asked.user


@locks.policy()
def confirm(user: User, member_id: str) -> None:
    """`member_id` is that of the account which the page showed."""
    _check_may_link(user)
    asked = open_code(user)
    if not asked or not asked.member_id or asked.member_id != member_id:
        raise Conflict(_("This code has expired, or another Slack account gave it too. Get a new one."))
    member = Member(asked.team_id, asked.member_id, asked.name)
    if member.account:
        raise Conflict(_("This Slack account is linked to someone else. Send /sayso unlink from it first."))
    for void in SlackAccount.objects.filter(team_id=member.team_id, member_id=member.member_id):
        unlink(void.user, None)
    unlink(user, None)  # This takes the code, and any link from before they were shut out.
    SlackAccount.objects.create(user=user, **asdict(member))
    record("slack.linked", user, user, team=member.team_id, member=member.member_id)
    outdate_slack_messages(user=user)


@locks.policy()
def cancel(user: User) -> None:
    LinkCode.objects.filter(user=user).delete()


@locks.policy()
def unlink(user: User, actor: User | None) -> None:
    cancel(user)
    for account in SlackAccount.objects.filter(user=user):
        record("slack.unlinked", user, actor, team=account.team_id, member=account.member_id)
        account.delete()
        outdate_slack_messages(user=user)


def _check_may_link(user: User) -> None:
    if not settings.SLACK:
        raise Refused(_("Sayso is not connected to Slack."))
    if not user.is_decider:
        raise Forbidden(_("Only someone who can decide calls can link a Slack account."))
    two_factor.check_proven(user)
    if SlackAccount.of(user):
        raise Conflict(_("You have linked a Slack account already. Unlink it first."))
