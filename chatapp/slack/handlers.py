"""What a click or a command does. Each handler returns words for whoever made it, or "" if there are none."""

import re
from functools import partial

from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.models.calls import find_visible
from chatapp.calls.review.actions import Shortcut, decide
from chatapp.hold.models import Hold
from chatapp.lib.data import Data, as_object
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.origin import link_to
from chatapp.lib.text import reveal, storable
from chatapp.notifications.models import Notice, SlackMessage
from chatapp.slack import buttons, linking, sending
from chatapp.slack.buttons import Ticket
from chatapp.slack.linking import Member

VIA = "slack"


def handle(kind: str, payload: Data, team_id: str) -> str:
    """`team_id` is that of the workspace which the bot token is for."""
    try:
        if kind == "slash_commands":
            return _command(payload, team_id)
        if kind == "interactive" and payload.get("type") == "block_actions":
            _click(payload, team_id)
    except Refused as refusal:
        return str(refusal)
    return ""


def _command(payload: Data, team_id: str) -> str:
    member = _member(team_id, payload.get("team_id"), payload.get("user_id"), payload.get("user_name"))
    _check_no_hold()
    # A line that was copied from a page can bring its formatting along.
    words = re.sub(r"[`*_~]", "", str(payload.get("text", ""))).lower().split()
    if words == ["unlink"]:
        if not (account := member.account):
            return _("This Slack account is not linked.")
        linking.unlink(account.user, account.user)
        return _("This Slack account is no longer linked to %(name)s.") % {"name": account.user.username}
    if code := "".join(word for word in words if word not in ("/sayso", "link", "help")):
        owner = linking.give_code(member, code)
        return _(
            "This code belongs to %(name)s in Sayso. If that is you, confirm the link on the page that showed it. "
            "If someone sent you the code, tell an admin, and send /sayso unlink should they confirm it."
        ) % {"name": owner.username}
    return _("To link this Slack account, get a code at %(url)s. To unlink it, send /sayso unlink.") % {
        "url": link_to(reverse("notices"))
    }


def _click(payload: Data, team_id: str) -> None:
    action = as_object(next(iter(payload.get("actions") or []), None))
    if action.get("action_id") not in (buttons.APPROVE, buttons.DENY):
        return  # Slack also reports a click on a link.
    clicker = as_object(payload.get("user"))
    team = as_object(payload.get("team")).get("id")
    if clicker.get("team_id", team) != team:
        team = None  # a guest from another workspace
    member = _member(team_id, team, clicker.get("id"), clicker.get("username"))
    try:
        ticket = Ticket.read(str(action.get("value")))
    except ValueError:
        raise Refused(_("Sayso does not know this button, so nothing was decided.")) from None
    user = _voter(member, ticket)
    approve = action["action_id"] == buttons.APPROVE
    try:
        if not (call := find_visible(user, ticket.call_id)):
            raise Forbidden(_("This call is not yours to decide."))
        shortcut = Shortcut(partial(_check, member, ticket, approve), via=VIA)
        decide(call, user, approve=approve, revision=ticket.revision, shortcut=shortcut)
    except Refused:
        _redraw(payload, member, ticket)
        raise
    _redraw(payload, member, ticket)


def _member(our_team: str, team_id: object, member_id: object, name: object) -> Member:
    if team_id != our_team or not isinstance(member_id, str) or not re.fullmatch(r"[A-Z0-9]{1,32}", member_id):
        raise Forbidden(_("Sayso is connected to another Slack workspace, so nothing was done."))
    return Member(our_team, member_id, reveal(storable(str(name or member_id)))[:100])


def _voter(member: Member, ticket: Ticket) -> User:
    if not (account := member.account):
        words = _("This Slack account is not linked to Sayso, so nothing was decided. Link it at %(url)s.")
        raise Forbidden(words % {"url": link_to(reverse("notices"))})
    if account.user_id != ticket.user_id:
        raise Forbidden(_("This message was sent to someone else, so nothing was decided."))
    return account.user


def _check(member: Member, ticket: Ticket, approve: bool, call: Call) -> None:
    """Under the vote's lock, since any of this may have changed after the message was drawn."""
    _check_no_hold()
    user = _voter(member, ticket)
    if ticket != Ticket.of(call, user):
        raise Conflict(_("The arguments are not the revision that you saw. Look at them again."))
    if not buttons.is_asked(call, user):
        raise Conflict(_("This call no longer waits for you. Open it in Sayso."))
    if reason := buttons.why_no_approve(call, user) if approve else buttons.why_no_buttons(call):
        raise Refused(reason)


def _check_no_hold() -> None:
    if Hold.current():
        raise Conflict(_("Sayso is on hold after a restore. Nothing can be done from Slack until an admin ends it."))


def _redraw(payload: Data, member: Member, ticket: Ticket) -> None:
    """A message has no row if a process died just after posting it, or if a restore has forgotten it."""
    place = as_object(payload.get("container"))
    if place.get("channel_id") and place.get("message_ts"):
        message = SlackMessage(
            user_id=ticket.user_id,
            member_id=member.member_id,
            call_id=ticket.call_id,
            revision=ticket.revision,
            event=Notice.Event.WAITING,
            channel=place["channel_id"],
            ts=place["message_ts"],
        )
        sending.keep(message)
