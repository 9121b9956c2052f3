"""The other side hears of a comment, but never its words."""

from datetime import timedelta

import pytest

from chatapp.calls import notices
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.calls.test_comments import say
from tests.calls.test_story import show, turns_for
from tests.fakes.provider import Use
from tests.notifications.setting import ADDRESSES, events, skip_the_back_off, webhook
from tests.people import READS, REFUNDS, refund
from tests.previews.conftest import ORDER, Orders, declare


def test_comments_in_a_row_make_one_notice_and_an_answer_goes_to_whoever_asked(office, mail, receiver):
    hook = receiver().up()
    office.declare(channels=[webhook(hook)])
    _, call = office.propose(refund)
    mail.take()

    def mails_after(person, *texts):
        for text in texts:
            say(person, call, text)
            office.settle()
        notices.look_again()
        office.settle()
        assert not any("private" in each.get_content() for each in mail.mails)
        return mail.take()

    assert mails_after(office.support, "private 0") == [(f"finance-{n}", "New comment: Refund order") for n in (1, 2)]
    assert mails_after(office.finance, "private 1", "private 2") == [("support", "A reviewer asks: Refund order")]
    assert mails_after(office.support, "private 3", "private 4") == [("finance-1", "Answered: Refund order")]
    assert events(hook) == ["call.waiting", "call.comment", "call.comment"]
    assert not any(b"private" in post.body for post in hook.posts)


def test_showing_the_chat_in_answer_to_a_question_is_told_once(office, mail):
    chat = office.support.ask("It arrived soaked")
    office.provider.script(Use(refund))
    [call] = office.support.say(chat, "OK go ahead")["calls"]
    say(office.finance, call, "Why?")
    office.settle()
    mail.take()
    for turns in (turns_for(office.support, call), [], turns_for(office.support, call)):
        show(office.support, call, turns)
        office.settle()
    assert mail.take() == [("finance-1", "More of the chat: Refund order")]


@pytest.mark.parametrize("is_asked", [True, False])
def test_a_changed_preview_is_told_and_old_comments_are_not_told_again(make_team, ledger, mail, clock, is_asked):
    orders, team = Orders(ledger), make_team("direct", rules=[READS, REFUNDS])
    team.declare(users=ADDRESSES)
    declare(team, {"refund_order": ORDER})
    team.run(refresh_tools(Server.objects.get(label="store")))
    _, call = team.propose(refund)
    if is_asked:
        say(team.finance, call, "Why?")
    say(team.support, call, "It arrived soaked")
    team.settle()
    orders.is_broken = True
    team.finance.approve(call)
    team.settle()
    mail.take()

    orders.is_broken, orders.fields["status"] = False, "refunded"
    clock.shift(timedelta(minutes=6))
    team.sweep()
    team.settle()
    assert mail.take() == [(f"finance-{n}", "Changed, needs approval: Refund order") for n in (1, 2)]


def test_a_late_notice_of_a_comment_is_dropped_once_the_call_is_decided(office, smtp):
    _, call = office.propose(refund)
    say(office.finance, call, "Why?")
    office.settle()
    office.finance.deny(call)
    office.settle()
    smtp.up()
    skip_the_back_off(office)
    assert smtp.take() == [("support", "Denied: Refund order")]
