"""A reviewer asks and the requester answers, while the call waits."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.audit.models import Entry
from chatapp.calls.review import comments
from chatapp.lib.digest import digest
from tests.accounts.acts import new_token
from tests.calls.test_owners import with_service
from tests.fakes.provider import Say, Tool, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, REFUND, REFUNDS, refund, refund_of


def say(person, call, text):
    return person.post(f"calls/{call['id']}/comments", text=text)


def said(reply):
    return [(each["author"], each["text"], each["open"]) for each in reply.json()["comments"]]


def test_a_question_and_its_answer_change_no_vote_and_never_reach_the_model(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund, Say("Done."))
    team.finance.approve(call, reason="Fine by me")
    asked = say(team.finance_2, call, " Which parcel?\r\nThe blue one? ")
    assert (asked.status_code, said(asked)) == (201, [("finance-2", "Which parcel?\nThe blue one?", True)])
    assert "Question open" in team.browser("finance-2").get("/approvals/").text

    answered = say(team.support, call, "The <b>soaked</b> one").json()
    assert [(each["open"], each["by_agent"]) for each in answered["comments"]] == [(False, False)] * 2
    assert (answered["state"], answered["revision"]) == ("pending", 1)
    need = {"rule": "Refunds over 500", "reviewers": "Finance", "approvals": 2, "received": 1, "totals": None}
    assert answered["requirements"] == [{**need, "self_approval": False, "require_note": False, "stage": None}]
    [vote] = answered["decisions"]
    assert [vote[name] for name in ("by", "decision", "counted", "reason")] == [
        "finance-1",
        "approve",
        True,
        "Fine by me",
    ]
    assert "Answered" in team.browser("finance-2").get("/approvals/").text

    assert len(team.finance_2.approve(call).json()["decisions"]) == 2
    assert len(team.support.say(team.support.wait(chat), "Thanks")["calls"][0]["comments"]) == 2
    assert team.ledger.calls == [("refund_order", REFUND)]
    assert "parcel" not in str(team.provider.contexts) and "soaked" not in str(team.provider.contexts)
    assert say(team.finance, call, "One more thing").status_code == 409
    for username, path in (("support", f"/chats/{chat['id']}/"), ("finance-1", f"/calls/{call['id']}/")):
        page = team.browser(username).get(path).text
        assert "The &lt;b&gt;soaked" in page and "write-comment" not in page


def test_the_log_holds_a_digest_and_the_receipt_is_still_signed(direct):
    chat, call = direct.propose(refund)
    say(direct.finance, call, "Which parcel?")
    direct.finance.approve(call)
    direct.support.wait(chat)
    assert Entry.objects.get(action="call.commented").facts["text"] == digest("Which parcel?")
    call_command("audit", "verify")
    record = direct.browser("admin").get(f"/activity/{call['id']}/").text
    assert "A comment was written" in record
    assert "parcel" not in record + str(direct.admin.get(f"calls/{call['id']}/receipt"))


def test_either_scope_is_enough(direct):
    _, call = direct.propose(refund)
    browser = direct.browser("finance-1")
    replies = [say(new_token(browser, scope), call, "Why?") for scope in ("chat", "decide", "read", "manage")]
    assert [reply.status_code for reply in replies] == [201, 201, 403, 403]
    assert "“decide” or “chat”" in replies[-1].json()["detail"]


@pytest.mark.parametrize(("text", "cause"), [(" \n", "is empty"), ("x" * 2001, "at most 2,000 characters")])
def test_bad_text_is_refused_with_its_cause(direct, text, cause):
    reply = say(direct.finance, direct.propose(refund)[1], text)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_one_side_cannot_use_up_the_room_of_the_other(direct, monkeypatch):
    monkeypatch.setattr(comments, "MOST_FROM_A_SIDE", 1)
    _, call = direct.propose(refund)
    people = [direct.support, direct.support, direct.finance, direct.finance_2, direct.support]
    assert [say(person, call, "Hello").status_code for person in people] == [201, 409, 201, 409, 409]
    assert direct.finance.queue()[0]["comments"][-1]["open"]


def test_the_reviewers_of_a_later_call_do_not_read_the_comments_on_an_earlier_one(direct):
    rule = {"name": "Echoes", "tool": "echo", "effect": "ask", "reviewers": "Legal"}
    direct.declare(users=[{"username": "outsider", "groups": ["Legal"]}], rules=[rule])
    chat, call = direct.propose(refund, Use(Tool("store", "echo", {"text": "Hello"})))
    say(direct.finance, call, "Which parcel?")
    direct.finance.approve(call)
    page = direct.browser("outsider").get(f"/calls/{direct.support.wait(chat)['calls'][1]['id']}/").text
    assert "Refunded 640.00" in page and "parcel" not in page


def test_an_owner_answers_for_a_service_account(direct):
    team = with_service(direct)
    call = {"id": call_as(team, team.agent, "refund_order", **REFUND).pk}
    say(team.finance, call, "Why?")
    assert said(say(team.owner, call, "It is due")) == [("finance-1", "Why?", False), ("owner-1", "It is due", False)]


def test_the_form_is_there_only_if_there_is_another_side(direct):
    chat, _ = direct.propose(Tool("store", "echo", {"text": "Hello"}))
    assert "write-comment" not in direct.browser("support").get(f"/chats/{chat['id']}/").text
    call = call_as(direct, new_agent(), "echo", text="Hello")
    assert "Ask the agent" in direct.browser("support").get(call.get_absolute_url()).text


def test_a_total_of_other_peoples_calls_is_for_the_reviewers(make_team):
    team = make_team(rules=[{**REFUNDS, "per": "everyone", "window": "24h", "when": "total.amount > 500"}])
    _, call = team.propose(refund)
    assert call["requirements"][0]["totals"] is None
    totals = team.finance.queue()[0]["requirements"][0]["totals"]
    assert (totals["per"], totals["count"], float(totals["amounts"]["amount"])) == ("everyone", 1, 640)


def test_a_list_reads_comments_and_decisions_once(direct):
    for amount in (1, 2, 3):
        say(direct.finance, direct.propose(refund_of(amount))[1], "Why?")
    with CaptureQueriesContext(connection) as queries:
        assert [len(call["comments"]) for call in direct.finance.queue()] == [1, 1, 1]
    for table in ("approvals_comment", "approvals_decision"):
        assert sum(f'FROM "{table}"' in query["sql"] for query in queries) == 1
