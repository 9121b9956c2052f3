"""slack-sdk talks to the stand-in, and a real MCP server counts what runs."""

import json
from concurrent.futures import as_completed
from datetime import timedelta

import pytest

from chatapp.accounts.models import SignInPolicy, User
from chatapp.calls.models import Call, Decision
from chatapp.lib import locks
from chatapp.notifications.models import Notice, SlackMessage
from tests.fakes.provider import Say, Tool
from tests.people import LARGE, REFUND, REFUNDS, refund, refund_of
from tests.slack.office import ALL, LINK, NO_APPROVE


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_a_click_approves_once_and_every_message_says_so(office):
    _, call = office.team.propose(refund, Say("Done."))
    first, second = office.last("U1"), office.last("U2")
    assert list(first.buttons) == ALL
    assert "support asked for refund_order on store" in first.words and "amount: 640" in first.words
    assert first.buttons["Open in Sayso"]["url"].endswith(f"/calls/{call['id']}/")
    assert (first.body["unfurl_links"], first.body["text"]) == (False, "Needs approval")
    assert (office.click(first, "Open in Sayso"), office.refunds) == ("", 0)

    assert (office.click(first, "Approve"), office.team.ledger.calls) == ("", [("refund_order", REFUND)])
    for member in ("U1", "U2"):
        [message] = office.slack.to(member)
        assert (list(message.buttons), "approved by finance-1" in message.words) == (LINK, True)
    assert "already decided" in office.click(first, "Approve")
    assert "already decided" in office.click(second, "Approve")
    assert "too late" in office.click(second, "Deny")
    assert (office.refunds, Decision.objects.get().via) == (1, "slack")

    admin = office.team.browser("admin")
    assert "in Slack</span>" in admin.get(f"/activity/{call['id']}/").text
    assert "in Slack</span>" in office.team.browser("finance-2").get(f"/calls/{call['id']}/").text
    for kind in ("jsonl", "csv"):
        export = office.team.admin.request("GET", f"activity/export?format={kind}", None)
        assert '"via": "slack"' in b"".join(export).decode().replace('""', '"')


def test_a_click_denies(office):
    office.team.propose(refund, Say("No."))
    other = office.last("U2")
    assert office.click(office.last("U1"), "Deny") == ""
    assert "denied by finance-1" in office.last("U2").words
    assert "already decided" in office.click(other, "Approve")
    assert (office.refunds, Call.objects.get().state) == (0, "denied")


@pytest.mark.database
def test_a_double_click_is_acknowledged_before_the_lock_is_free_and_is_one_vote(office):
    office.team.declare(rules=[LARGE])
    office.team.propose(refund, Say("Done."))
    message = office.last("U1")
    with locks.policy():
        replies = [office.slack.click(message, "Approve") for _ in range(2)]
    assert sum(bool(office.handled.get(timeout=30)) for _ in replies) == 1
    assert "already approved" in next(as_completed(replies, 30)).result()
    assert (list(office.last("U1").buttons), "You approved" in office.last("U1").words) == (LINK, True)
    assert (office.refunds, "1 from Finance" in office.last("U2").words) == (0, True)
    assert (office.click(office.last("U2"), "Approve"), office.refunds) == ("", 1)


def test_a_later_stage_hears_only_when_it_is_reached(office):
    stages = [{"manager": True}, {"reviewers": "Finance"}]
    rule = {name: value for name, value in REFUNDS.items() if name != "reviewers"}
    office.team.declare(users=[{"username": "support", "manager": "outsider"}], rules=[{**rule, "stages": stages}])
    office.link("outsider", "U3")
    office.team.propose(refund, Say("Done."))
    manager = office.last("U3")
    assert office.slack.to("U1") == []
    assert (office.click(manager, "Approve"), list(office.last("U3").buttons), office.refunds) == ("", LINK, 0)
    assert "already approved" in office.click(manager, "Approve")
    assert (office.click(office.last("U1"), "Approve"), office.refunds) == ("", 1)
    assert "approved by outsider, finance-1" in office.last("U3").words


def test_a_click_from_before_an_edit_does_nothing(office):
    office.team.declare(rules=[LARGE])
    _, call = office.team.propose(refund)
    stale = office.last("U2")
    assert office.team.finance.approve(call, revision=1, arguments={**REFUND, "amount": 900}).status_code == 200
    edited = office.last("U2")
    assert (list(office.slack.to("U2")[0].buttons), list(edited.buttons)) == (LINK, NO_APPROVE)
    assert "amount: 900" in edited.words
    for label in ("Approve", "Deny"):
        assert "not the revision that you saw" in office.click(stale, label)
    assert (office.refunds, Decision.objects.count()) == (0, 1)


@pytest.mark.parametrize("ending", ["Approved", "Denied", "Withdrawn", "Expired"])
def test_no_button_outlives_its_call(office, clock, ending):
    _, call = office.team.propose(refund, Say("Well."))
    stale = office.last("U1")
    if ending == "Approved":
        office.team.finance_2.approve(call)
    elif ending == "Denied":
        office.team.finance_2.deny(call, reason="A private reason")
    elif ending == "Withdrawn":
        office.team.support.post(f"calls/{call['id']}/withdraw")
    else:
        clock.shift(timedelta(days=2))
        office.team.sweep()
    message = office.last("U1")
    assert (list(message.buttons), message.words.startswith(ending), message.ts) == (LINK, True, stale.ts)
    assert "private" not in message.words
    assert office.click(stale, "Approve")
    assert office.refunds == (ending == "Approved")


def test_only_the_linked_receiver_in_our_workspace_can_click(office):
    office.team.propose(refund)
    message = office.last("U1")
    assert "not linked" in office.click(message, "Approve", member="U9")
    assert "sent to someone else" in office.click(message, "Approve", member="U2")
    assert "another Slack workspace" in office.click(message, "Approve", team="T0OTHER")
    message.buttons["Deny"]["value"] = "nonsense"
    assert "does not know this button" in office.click(message, "Deny")
    assert (Decision.objects.count(), list(office.last("U1").buttons)) == (0, ALL)


def test_someone_who_left_the_group_loses_the_buttons_and_the_arguments(office):
    office.team.propose(refund)
    stale = office.last("U1")
    office.team.declare(users=[{"username": "finance-1", "groups": []}])
    assert (list(office.last("U1").buttons), "640" in office.last("U1").words) == (LINK, False)
    assert "not yours to decide" in office.click(stale, "Approve")
    assert office.refunds == 0


def with_approve(message):
    """As if it had been drawn before there was a reason against that button."""
    button = {**message.buttons["Deny"], "action_id": "approve", "text": {"text": "Approve"}}
    message.body["blocks"].append({"type": "actions", "elements": [button]})
    return message


@pytest.mark.parametrize(
    ("arguments", "declared", "why"),
    [
        ({"reason": "x" * 121}, {}, "does not show all"),
        ({"reason": "x\t" * 50}, {}, "does not show all"),  # too long only once it is escaped
        ({"reason": "paid\u202eback"}, {}, "hidden characters"),
        ({"reason": "hush"}, {"controls": {"sensitive_fields": ["reason"]}}, "does not show all"),
        ({}, {"rules": [{**REFUNDS, "require_note": True}]}, "needs a note"),
        ({}, {"rules": [{**REFUNDS, "message": "Check the parcel first."}]}, "has a message"),
        ({}, {"rules": [{**REFUNDS, "when": "total.amount > 0", "window": "24h"}]}, "shows a total"),
        ({"reason": f"Late{' ' * 80}amount: 5"}, {}, "does not show all"),
        ({"reason": "Late" + "\u2003" * 30 + "amount: 5"}, {}, "does not show all"),
    ],
)
def test_what_the_message_cannot_show_is_approved_only_in_sayso(office, arguments, declared, why):
    office.team.declare(**declared)
    office.team.propose(Tool("store", "refund_order", {**REFUND, **arguments}), Say("No."))
    message = office.last("U1")
    assert (list(message.buttons), why in message.words, "hush" in message.words) == (NO_APPROVE, True, False)
    assert why in office.click(with_approve(message), "Approve")
    assert (office.click(message, "Deny"), office.refunds, Call.objects.get().state) == ("", 0, "denied")


def test_a_call_to_a_personal_server_is_approved_only_in_sayso(office):
    office.team.own_server("support", "mine")
    office.team.declare(rules=[{"name": "All", "effect": "ask", "reviewers": "Finance"}])
    office.team.propose(Tool("mine", "refund_order", REFUND))
    message = office.last("U1")
    assert list(message.buttons) == NO_APPROVE
    assert ("requester's own" in office.click(with_approve(message), "Approve"), office.refunds) == (True, 0)


def test_text_that_could_be_misread_is_quoted_and_keeps_its_button(office):
    shown = {"false": '"false"', "1042": '"1042"', " x ": '" x "', "": '""', "[1]": '"[1]"', '"1"': r'"\"1\""'}
    for reason, words in (shown | {"Late.  Sorry": "Late.  Sorry"}).items():
        office.team.propose(Tool("store", "refund_order", {**REFUND, "reason": reason}))
        message = office.last("U1")
        assert {f"  reason: {words}", "  amount: 640"} <= set(message.words.split("\n"))
        assert list(message.buttons) == ALL
    assert Notice.objects.filter(text__endswith="  reason: false").count() == 2


def test_a_call_with_a_preview_is_approved_only_in_sayso(office):
    previews = {"refund_order": {"tool": "get_order", "arguments": {"order_id": "args.order_id"}}}
    office.team.declare(servers=[{"label": "store", "url": office.team.ledger.url, "previews": previews}])
    office.team.propose(refund)
    message = office.last("U1")
    assert (list(message.buttons), "totals" in message.words) == (NO_APPROVE, False)
    assert ("has a preview" in office.click(with_approve(message), "Approve"), office.refunds) == (True, 0)


def test_a_clipped_name_is_approved_only_in_sayso(office):
    User.objects.filter(username="support").update(username="support-" + "x" * 60)
    office.team.propose(refund)
    assert list(office.last("U1").buttons) == NO_APPROVE


def test_a_warning_that_came_after_the_message_stops_the_click_and_removes_the_button(office):
    office.team.propose(refund)
    first = office.last("U1")
    office.team.propose(refund)
    assert "identical call" in office.click(first, "Approve")
    assert ([list(each.buttons) for each in office.slack.to("U1")], office.refunds) == ([NO_APPROVE] * 2, 0)


def test_a_second_factor_leaves_only_the_link(office, clock):
    office.team.propose(refund)
    stale = office.last("U1")
    SignInPolicy.objects.create(reviewers_need_second_factor=True)
    for label in ("Approve", "Deny"):
        assert "two-factor" in office.click(stale, label)
    clock.shift(timedelta(minutes=16))
    office.team.sweep()
    assert ([list(office.last(member).buttons) for member in ("U1", "U2")], Decision.objects.count()) == ([LINK] * 2, 0)


def test_a_rule_keeps_arguments_and_buttons_out_of_slack(office):
    office.link("support", "U0")
    _, call = office.team.propose(refund_of(987.5), Say("No."))
    stale = office.last("U1")
    office.team.declare(rules=[REFUNDS, {**LARGE, "approvals": 1, "in_slack": False}])
    assert list(office.last("U1").buttons) == LINK
    for label in ("Approve", "Deny"):
        assert "keeps this call out of Slack" in office.click(stale, label)
    office.team.finance.deny(call)
    assert office.last("U0").words.startswith("Denied")
    assert "987.5" not in json.dumps([message.body for message in office.slack.messages])


def test_arguments_stay_text_and_fit(office):
    async def tag(a: str, b: str, c: str, d: str, e: str, f: str, g: str, h: str, i: str, j: str) -> str:
        return "Tagged"

    office.team.ledger.add_tool(tag)
    office.team.declare(servers=[{"label": "tags", "url": office.team.ledger.url, "token": office.team.ledger.token}])
    office.team.declare(rules=[{"name": "All", "effect": "ask", "reviewers": "Finance"}])
    loud = "<!channel> <@U2> @here <https://a.example|pay> *now* :tada: &lt;"
    office.team.propose(Tool("tags", "tag", {"a": loud, **dict.fromkeys("bcdefghij", "&" * 120)}))
    message = office.last("U1")  # The stand-in checks sizes and markup.
    assert (list(message.buttons), loud in message.words, message.words.count("&" * 120)) == (ALL, True, 9)


def test_a_message_that_a_restore_forgot_approves_no_other_arguments(office):
    office.team.propose(refund)
    stale = office.last("U1")
    call = Call.objects.get()
    call.set_arguments({**REFUND, "amount": 9000})
    call.save()
    SlackMessage.objects.all().delete()
    assert ("not the revision that you saw" in office.click(stale, "Approve"), office.refunds) == (True, 0)
    assert "9000" in office.last("U1").words
