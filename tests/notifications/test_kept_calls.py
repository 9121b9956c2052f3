"""The requester of a kept call has gone on to other things, so they are told when it needs them."""

import pytest

from chatapp.accounts.models import User
from chatapp.web.presenters import chat_lists
from tests.engine.test_kept_calls import approve, keep, kept
from tests.engine.test_questions import ALLOWED, SENT, asked, reply
from tests.fakes.provider import Tool
from tests.notifications.setting import ADDRESSES
from tests.notifications.test_agents import ledger  # noqa: F401
from tests.people import REFUNDS, states
from tests.servers.test_sign_in import declare, sign_in

SHIP = Tool("store", "ship")


def signs(team):
    """The sidebar's dot, the mark in the list of chats, and the queue's count."""
    links = chat_lists.sidebar(User.objects.get(username="support"), None)["links"]
    browser = team.browser("support")
    is_marked = 'class="pill waiting"' in browser.get("/chats/").text
    return "Waiting for approval" in links, is_marked, browser.get("/approvals/").context["waiting_count"]


def look_away(team, chat, mail):
    team.browser("support").post(f"/chats/{chat['id']}/seen/")
    mail.take()
    assert (signs(team), team.support.look(chat)["unseen"]) == ((False, False, 0), False)


def assert_told(team, chat, mail, subject):
    team.sweep()
    assert mail.take() == [("support", subject)]
    assert (signs(team), team.support.look(chat)["unseen"]) == ((True, True, 1), True)


def test_a_call_that_a_rule_allowed_is_told_of_once_it_is_kept(office, mail):
    office.declare(rules=[ALLOWED])
    chat, _, _ = asked(office)
    office.sweep()
    assert (mail.take(), signs(office)) == ([], (True, True, 0))
    assert_told(office, keep(office, chat), mail, "Needs your answer: Ship")


def test_a_servers_question_is_told(make_team, mail):
    team = make_team(rules=[{**REFUNDS, "tool": "ship"}])
    team.declare(users=ADDRESSES)
    chat, call = kept(team, SHIP)
    look_away(team, chat, mail)
    approve(team, chat, call)
    assert_told(team, chat, mail, "Needs your answer: Ship")

    keep(team, chat)
    assert signs(team) == (True, True, 1)
    reply(team.support, call, team.support.get(f"calls/{call['id']}/question"), street="1 Dock Road")
    assert (states(team.support.wait(chat)), team.ledger.shipped) == (["succeeded"], [SENT])
    assert signs(team) == (False, False, 0)


@pytest.mark.parametrize("ledger", ["guarded"], indirect=True)
def test_a_needed_sign_in_is_told(office, mail):
    declare(office, per_user=True)
    sign_in(office, "support", "requester")
    chat, call = kept(office)
    look_away(office, chat, mail)
    office.ledger.revoke()
    approve(office, chat, call)
    assert_told(office, chat, mail, "Needs your sign-in: Refund order")
    sign_in(office, "support", "requester")
    assert (office.ledger.count("refund_order"), signs(office)) == (1, (False, False, 0))
