"""A call is sent once or not at all, whatever races, breaks or changes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from tests.fakes.provider import Raw, Say, Tool, Use
from tests.overdue import end_overdue_calls
from tests.people import SMALL, answer, eventually, refund, states


def in_doubt(team, *then):
    chat, call = team.propose(refund, *then)
    team.ledger.drop_next()
    team.finance.approve(call)
    return team.support.wait(chat), call


def test_ten_approvals_at_once_run_the_call_once(team):
    chat, call = team.propose(refund)

    def approve(person):
        with closing(connection):  # the test client would leave this thread's open
            return person.approve(call)

    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(approve, [team.finance, team.finance_2] * 5))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 9
    assert all("approved it" in reply.json()["detail"] for reply in replies if reply.status_code == 409)
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_jobs_that_are_delivered_again_send_nothing_again(team):
    chat, call = team.propose(refund)
    held = team.ledger.hold_next()
    team.finance.approve(call)
    assert held.reached.wait(10)
    for _ in range(2):
        jobs.submit("send_call", call["id"])
        jobs.submit("advance_turn", Call.objects.get().run_id)
        jobs.submit("sweep")
        held.release()
        team.settle()
    assert (states(team.support.look(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    assert len(team.provider.requests) == 2


def test_a_server_that_commits_and_drops_the_connection_leaves_the_call_unknown(team):
    chat, call = in_doubt(team, Use(refund), Use(refund), Use(refund))
    team.sweep()
    assert (states(chat)[0], chat["state"], chat["error"]["layer"]) == ("unknown", "idle", "tool")
    assert set(states(chat)[1:]) <= {"cancelled"}
    assert "Do not repeat it" in team.told()
    assert [each["id"] for each in team.finance.queue()] == [call["id"]]
    assert team.support.post(f"conversations/{chat['id']}/retry").status_code == 409
    assert team.ledger.count("refund_order") == 1


def test_a_reviewer_settles_it_and_the_model_learns_the_outcome(team):
    chat, call = in_doubt(team)
    path = f"calls/{call['id']}/settle"
    assert (team.support.post(path, ran=True).status_code, team.outsider.post(path, ran=True).status_code) == (403, 404)
    assert team.finance.post(path, ran=True, reason="It is in the ledger").json()["state"] == "succeeded"
    assert team.finance_2.post(path, ran=False).status_code == 409
    team.support.say(chat, "So?")
    assert "A person checked, and this call did run" in team.told()
    assert team.ledger.count("refund_order") == 1


def test_while_a_call_is_in_doubt_an_identical_one_asks_even_if_allowed(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    team.ledger.drop_next()
    team.provider.script(Use(refund))
    assert states(team.support.ask()) == ["unknown"]
    team.provider.script(Use(refund))
    [call] = team.support.ask()["calls"]
    assert (call["state"], team.ledger.count("refund_order")) == ("pending", 1)
    assert "may already have run" in call["note"]


def test_a_server_that_never_answers_leaves_the_call_unknown(direct, settings):
    chat, call = direct.propose(refund)
    settings.CALL_TIMEOUT = 2
    direct.ledger.hold_next()
    direct.finance.approve(call)
    assert states(direct.support.wait(chat)) == ["unknown"]


def test_a_slow_call_is_left_alone_until_its_deadline_and_a_late_answer_counts(direct):
    chat, call = direct.propose(refund)
    held = direct.ledger.hold_next()
    direct.finance.approve(call)
    assert held.reached.wait(10)
    end_overdue_calls()
    assert states(direct.support.look(chat)) == ["running"]
    Call.objects.update(deadline=timezone.now() - timedelta(seconds=1))
    end_overdue_calls()
    assert states(direct.support.look(chat)) == ["unknown"]
    held.release()
    assert states(direct.support.wait(chat)) == ["succeeded"]


def test_a_definite_refusal_is_a_failure_and_a_gateway_error_is_in_doubt(team):
    for status, state in ((403, "failed"), (502, "unknown")):
        team.provider.script(Use(Tool("store", "refund_order", {"order_id": status, "amount": 1})))
        chat = team.support.ask()
        team.ledger.refuse_next(status)
        team.finance.approve(chat["calls"][0])
        assert states(team.support.wait(chat)) == [state]


def test_a_stream_that_breaks_after_the_tool_ran_is_read_back_from_the_provider(hosted):
    chat, call = hosted.propose(refund, Say("Refunded."))
    hosted.provider.drop_next_after_tools(keep=True)
    hosted.finance.approve(call)
    chat = hosted.support.wait(chat)
    assert (states(chat), answer(chat), hosted.ledger.count("refund_order")) == (["succeeded"], "Refunded.", 1)


def test_if_the_provider_kept_nothing_the_call_is_unknown_and_its_approval_is_never_sent_again(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.drop_next_after_tools(keep=False)
    hosted.finance.approve(call)
    chat = hosted.support.say(hosted.support.wait(chat), "Did it work?")
    assert (states(chat), hosted.ledger.count("refund_order")) == (["unknown"], 1)
    approvals = [item for each in hosted.provider.requests for item in each["input"] if item.get("approve")]
    assert len(approvals) == 1


def test_a_resume_that_was_provably_not_accepted_can_be_tried_again(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(429)
    hosted.finance.approve(call)
    chat = hosted.support.wait(chat)
    hosted.sweep()
    assert (states(chat), chat["error"]["layer"], hosted.ledger.calls) == (["approved"], "model", [])
    assert states(hosted.support.retry(chat)) == ["succeeded"]
    assert hosted.ledger.count("refund_order") == 1


def test_a_resume_that_may_have_been_accepted_is_not(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(500)
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["unknown"]
    assert hosted.ledger.calls == []


def test_a_call_that_outlived_stop_makes_an_identical_one_ask(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    held = team.ledger.hold_next()
    team.provider.script(Use(refund), Use(refund))
    chat = team.support.start()
    assert held.reached.wait(10)
    team.support.post(f"conversations/{chat['id']}/stop")
    team.support.send(chat, "It hung. Try again")
    eventually(lambda: states(team.support.look(chat)) == ["running", "pending"])
    held.release()
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded", "pending"], 1)


def test_the_outcome_of_a_call_is_recorded_even_if_its_chat_is_deleted_meanwhile(team):
    chat, call = team.propose(refund)
    held = team.ledger.hold_next()
    team.finance.approve(call)
    assert held.reached.wait(10)
    team.support.request("DELETE", f"conversations/{chat['id']}", None)
    held.release()
    team.settle()
    assert Call.objects.get().state == "succeeded"


@pytest.mark.parametrize("ending", ["completed", "incomplete"])
def test_a_hosted_call_that_began_and_was_never_reported_is_unknown(hosted, ending):
    begun = {"type": "response.output_item.added", "item": {"type": "mcp_call", "id": "mcp_1"}}
    chat, call = hosted.propose(refund, Raw([begun, {"type": f"response.{ending}", "response": {"id": "resp_9"}}]))
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["unknown"]


def test_an_admin_settles_a_call_only_when_nobody_else_can(direct):
    _, call = in_doubt(direct)
    path = f"calls/{call['id']}/settle"
    assert (direct.admin.queue(), direct.admin.post(path, ran=True).status_code) == ([], 404)
    User.objects.filter(username__startswith="finance").update(is_active=False)
    assert (len(direct.admin.queue()), direct.admin.post(path, ran=True).status_code) == (1, 200)
