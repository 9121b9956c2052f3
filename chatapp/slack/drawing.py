"""What a direct message should say now. One that asks for a decision is drawn from the call's rows each time."""

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.models.calls import find_visible
from chatapp.calls.notices import wording
from chatapp.notifications.actions import News
from chatapp.notifications.models import Notice, SlackAccount, SlackMessage
from chatapp.slack import blocks, buttons
from chatapp.slack.blocks import Content


def of_notice(notice: Notice) -> Content:
    """For one that asks for no decision, and so stays as it is."""
    call = Call.objects.filter(pk=notice.data["call"]).first() if notice.data.get("call") else None
    news = News(notice.event, notice.title, notice.text, notice.path, notice.data)
    return blocks.message(news, with_arguments=call is None or buttons.is_allowed_in_slack(call))


def of_message(message: SlackMessage) -> tuple[Content, bool]:
    """Also gives whether it still asks for a decision."""
    account = SlackAccount.of(message.user) if message.user else None
    if not account or account.member_id != message.member_id:
        return _closed(message, _("Unlinked"), _("This Slack account is no longer linked to Sayso.")), False
    call = find_visible(account.user, message.call_id)
    if not call:
        return _closed(message, _("No longer yours"), _("This call is no longer yours to decide.")), False
    if call.revision != message.revision:
        words = _("This call has changed since this message. Sayso shows it as it is now.")
        return _closed(message, _("Changed"), words), False
    if buttons.is_asked(call, account.user):
        return _asking(call, account.user, message.event), True
    news = wording.not_asked(call, account.user)
    return blocks.message(news, with_arguments=buttons.is_allowed_in_slack(call)), False


def _asking(call: Call, user: User, event: str) -> Content:
    ticket, offered = buttons.Ticket.of(call, user), []
    hint = buttons.why_no_approve(call, user)
    if not hint:
        offered.append(blocks.approve(ticket))
    if not buttons.why_no_buttons(call):
        offered.append(blocks.deny(ticket))
    news = wording.waiting(call, event)
    return blocks.message(news, with_arguments=buttons.is_allowed_in_slack(call), hint=hint, buttons=offered)


def _closed(message: SlackMessage, title: str, words: str) -> Content:
    """It tells nothing of the call."""
    path = Call(pk=message.call_id).get_absolute_url()
    return blocks.message(News(message.event, title, words, path, {"call": message.call_id}), with_arguments=False)
