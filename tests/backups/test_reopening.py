"""What a restore does with whatever was under way, on data that the product made."""

import json
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage

from chatapp.accounts.models import User
from chatapp.calls.evidence import receipts
from chatapp.calls.models import Call
from chatapp.chats.models import Turn
from chatapp.engine.restore import end_hold
from chatapp.files.models import SparedFile, StoredFile
from chatapp.hold.models import Hold
from chatapp.lib.errors import Conflict
from chatapp.notifications import actions as notifying
from chatapp.notifications.models import Channel, Notice
from tests.backups.restarts import assert_evidence_holds, restore, restore_while_refunding, start_refund
from tests.engine.test_attachments import send, upload
from tests.fakes.asking import AskingLedger
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Gate, Say, Tool, Use
from tests.fakes.receivers import HttpReceiver
from tests.notifications.setting import webhook
from tests.people import LARGE, READS, REFUND, SMALL, answer, eventually, lookup, refund, refund_of, states


def kill_switch(team, stopped):
    team.admin.post("kill-switch", stopped=stopped)
    team.settle()


def test_votes_are_lost_an_edit_is_kept_and_the_time_to_decide_begins_again(make_team, clock):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund, Say("Refunded."))
    team.finance.approve(call, arguments={**REFUND, "amount": 600})
    clock.shift(timedelta(days=30))
    restore(team)
    restore(team)
    (back,) = team.finance.queue()
    assert (back["arguments"]["amount"], back["may_have_run"]) == (600, True)
    assert_evidence_holds()
    assert team.finance_2.approve(call, revision=2).status_code == 409
    assert team.finance_2.approve(call, revision=back["revision"]).json()["state"] == "pending"
    team.finance.approve(call, revision=back["revision"])
    assert (answer(team.support.wait(chat)), team.ledger.count("refund_order")) == ("Refunded.", 1)
    assert_evidence_holds()
    Call.objects.update(restored_at=None)
    with pytest.raises(Conflict, match="restore"):
        assert_evidence_holds()


def test_a_running_call_and_the_rest_of_its_turn_wait_for_a_person_whatever_allows_them(make_team, mode):
    team = make_team(mode, rules=[READS, SMALL])
    chat, call = restore_while_refunding(team)
    assert (call["state"], team.support.look(chat)["state"]) == ("pending", "waiting")
    assert team.ledger.count("refund_order") == 1
    assert_evidence_holds()

    team.provider.script(Use(refund_of(5)), Say("Done."), Use(lookup), Say("Found."))
    team.support.approve(call)
    assert states(team.support.wait(chat)) == ["succeeded", "pending"]
    team.support.approve(team.support.queue()[0])
    assert (answer(team.support.wait(chat)), team.ledger.count("refund_order")) == ("Done.", 3)
    assert states(team.support.say(chat, "Look again")) == ["succeeded"] * 3
    assert_evidence_holds()


def test_a_grant_does_not_approve_it_again_and_a_denial_tells_the_model_of_the_doubt(make_team):
    team = make_team(rules=[])
    chat, call = team.propose(refund, Say("Refunded."), Use(refund), Say("Denied."))
    team.support.approve(call, grant="always")
    team.support.wait(chat)
    held = team.ledger.hold_next()
    team.support.send(chat, "Once more")
    assert held.reached.wait(20)
    restore(team)
    held.release()
    team.support.deny(team.support.queue()[0])
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded", "denied"], 2)
    assert "may have run once before" in team.told()
    assert_evidence_holds()


def test_a_call_that_outlived_its_turn_is_left_to_be_settled(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, held = start_refund(team)
    team.support.post(f"conversations/{chat['id']}/stop")
    assert "wait for a person: 1." in restore(team)
    held.release()
    assert [call["state"] for call in team.support.queue()] == ["unknown"]
    assert_evidence_holds()


@pytest.mark.parametrize("fate", ["pending", "cancelled", "expired", "blocked", "denied"])
def test_until_it_has_run_again_an_identical_call_asks_whatever_became_of_it(make_team, mode, clock, fate):
    team = make_team(mode, rules=[SMALL])
    chat, call = restore_while_refunding(team)
    if fate == "cancelled":
        team.support.say(chat, "Did it work?")
    elif fate == "expired":
        clock.shift(timedelta(days=30))
        team.sweep()
    elif fate == "blocked":
        kill_switch(team, True)
        kill_switch(team, False)
    elif fate == "denied":
        team.support.deny(call)
    assert states(team.support.wait(chat)) == [fate]
    assert json.loads(receipts.issue(call["id"]))["receipt"]["outcome"]["may_have_run"] is True

    again, twin = team.propose(refund, Say("Refunded."))
    assert (twin["state"], team.ledger.count("refund_order")) == ("pending", 1)
    assert "may already have run" in twin["note"]
    team.support.approve(twin)
    assert states(team.support.wait(again)) == ["succeeded"]
    assert (team.propose(refund)[1]["state"], team.ledger.count("refund_order")) == ("succeeded", 3)
    assert_evidence_holds()


def test_its_arguments_cannot_be_edited_since_those_are_what_may_have_run(make_team):
    team = make_team("direct", rules=[SMALL])
    _, call = restore_while_refunding(team)
    reply = team.support.approve(call, revision=call["revision"], arguments={**REFUND, "amount": 40})
    assert (reply.status_code, "may have run" in reply.text) == (422, True)
    assert (team.propose(refund)[1]["state"], team.ledger.count("refund_order")) == ("pending", 1)


def test_a_regenerated_answer_knows_of_it_and_asks_before_using_its_tool(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, call = restore_while_refunding(team)
    team.provider.script(Use(refund_of(639)))
    assert team.support.post(f"turns/{Turn.objects.get().pk}/regenerate").status_code == 202
    chat = team.support.wait(chat)
    assert (states(chat), team.ledger.count("refund_order")) == (["pending"], 1)
    assert [each["id"] for each in chat["hidden_calls"]] == [call["id"]]
    assert "ran or may have" in team.provider.requests[-1]["instructions"]
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert "This may have happened in another version." in page


def test_an_approval_that_never_reached_the_server_leaves_it_in_doubt(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, call = restore_while_refunding(team)
    team.ledger.stop()
    team.support.approve(call)
    assert states(team.support.wait(chat)) == ["approved"]
    team.support.post(f"calls/{call['id']}/withdraw")
    assert states(team.support.wait(chat)) == ["cancelled"]
    assert [str(each.pk) for each in Call.objects.in_doubt()] == [call["id"]]
    assert "May have run" in team.browser("support").get(f"/chats/{chat['id']}/").text


@pytest.mark.parametrize("fate", ["expired", "blocked"])
def test_no_model_is_asked_when_it_ends_without_a_person(make_team, mode, clock, fate):
    team = make_team(mode, rules=[SMALL])
    chat, _ = restore_while_refunding(team)
    asked = len(team.provider.requests)
    if fate == "expired":
        clock.shift(timedelta(days=30))
        team.sweep()
    else:
        kill_switch(team, True)
        kill_switch(team, False)
    chat = team.support.wait(chat)
    assert (states(chat), len(team.provider.requests)) == ([fate], asked)
    assert "restored from a backup" in chat["error"]["message"]
    assert answer(team.support.retry(chat)) == "Done."
    assert "may have run once before" in team.told()
    assert team.ledger.count("refund_order") == 1


def test_a_running_call_that_could_not_be_approved_again_is_left_to_be_settled(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, held = start_refund(team)
    team.admin.post("kill-switch", stopped=True)
    assert "wait for a person: 1." in restore(team)
    held.release()
    (call,) = team.support.queue()
    assert call["state"] == "unknown"
    kill_switch(team, False)
    assert (team.propose(refund)[1]["state"], team.ledger.count("refund_order")) == ("pending", 1)

    team.support.post(f"calls/{call['id']}/settle", ran=True)
    team.provider.script(Use(refund_of(5)))
    assert (states(team.support.retry(chat)), team.ledger.count("refund_order")) == (["succeeded", "pending"], 1)
    assert_evidence_holds()


@pytest.mark.parametrize(("effect", "fate", "waiting"), [("ask", "cancelled", 1), ("allow", "unknown", 2)])
def test_beside_a_call_to_be_settled_none_is_offered_that_could_not_be_sent(make_team, effect, fate, waiting):
    team = make_team("direct", rules=[SMALL])
    with Ledger() as notes:
        team.declare(
            servers=[{"label": "notes", "url": notes.url, "mode": "direct"}],
            rules=[SMALL, {"name": "Notes", "server": "notes", "effect": effect}],
        )
        note = notes.hold_next()
        chat, held = start_refund(team, Tool("notes", "echo", {"text": "a-note"}))
        assert effect == "ask" or note.reached.wait(20)
        team.admin.post("kill-switch", stopped=True, server="store")
        assert f"wait for a person: {waiting}." in restore(team)
        held.release()
        note.release()
        chat = team.support.look(chat)
        assert (states(chat), chat["state"]) == (["unknown", fate], "idle")
        assert (Call.objects.in_doubt().count(), notes.count("echo")) == (2, waiting - 1)
        assert_evidence_holds()


def test_an_answer_under_way_goes_on_only_when_its_owner_says_so(direct):
    direct.provider.script(Say(chunks=["So far ", "so good"], hold=Gate(after=1)), Say("All of it."))
    chat = direct.support.start("Hello")
    eventually(lambda: direct.provider.requests)
    restore(direct)
    assert "restored from a backup" in direct.support.look(chat)["error"]["message"]
    assert answer(direct.support.retry(chat)) == "All of it."


@pytest.mark.parametrize("again", ["conversations/{chat}/retry", "turns/{turn}/regenerate"])
def test_calls_of_an_answer_that_was_under_way_wait_for_a_person_whatever_allows_them(make_team, again):
    team = make_team(rules=[SMALL])
    team.provider.script(Say(chunks=["So far ", "so good"], hold=Gate(after=1)), Use(refund))
    chat = team.support.start()
    eventually(lambda: team.provider.requests)
    restore(team)
    assert team.support.post(again.format(chat=chat["id"], turn=Turn.objects.get().pk)).status_code == 202
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["pending"], 0)


def test_so_do_those_of_a_failed_answer_that_still_held_an_approval(make_team):
    team = make_team("hosted", rules=[SMALL])
    chat, call = team.propose(lookup, Use(refund))
    team.provider.fail_next(401)
    team.support.approve(call)
    assert states(team.support.wait(chat)) == ["approved"]
    restore(team)
    team.support.approve(call)
    assert (states(team.support.retry(chat)), team.ledger.count("refund_order")) == (["succeeded", "pending"], 0)
    assert_evidence_holds()


def test_no_notice_goes_out_until_the_hold_ends_and_then_only_of_what_is_new(direct):
    receiver = HttpReceiver()
    direct.declare(channels=[webhook(receiver)])
    chat, call = direct.propose(refund, Say("Denied."))
    assert Notice.objects.filter(state="queued").exists()
    receiver.up()
    restore(direct)
    assert not Notice.objects.exclude(state="dropped").exists()
    direct.finance.deny(call)
    direct.support.wait(chat)
    notifying.test_channel(Channel.objects.get(), User.objects.get(username="admin"))
    direct.sweep()
    assert [notice.event for notice in Notice.objects.filter(state="sent")] == ["test"]
    end_hold(Hold.current().pk, None)
    direct.sweep()
    receiver.close()
    assert sorted(notice.event for notice in Notice.objects.filter(state="sent")) == ["call.finished", "test"]


def test_nothing_is_deleted_here_or_at_the_provider_during_the_hold(direct, clock, settings):
    deleted = send(direct, upload("sent.txt", b"Sent"))
    direct.support.ask()
    upload("draft.txt", b"Unsent")
    names = list(StoredFile.objects.values_list("file", flat=True))
    restore(direct)
    assert direct.support.request("DELETE", f"conversations/{deleted['id']}", None).status_code == 204
    settings.RETENTION_DAYS = 30
    clock.shift(timedelta(days=31))
    direct.sweep()
    assert (Turn.objects.count(), direct.provider.deletions) == (1, [])
    assert list(map(default_storage.exists, names)) == [True, True]
    end_hold(Hold.current().pk, None)
    direct.sweep()
    direct.sweep()
    assert (Turn.objects.count(), len(direct.provider.deletions)) == (0, 2)
    assert (list(map(default_storage.exists, names)), SparedFile.objects.count()) == ([False, False], 0)


def test_nothing_is_deleted_at_the_provider_for_a_week_and_the_operator_hears_what_will_expire(direct, clock, settings):
    direct.support.ask()
    clock.shift(timedelta(days=30))
    settings.RETENTION_DAYS = 30
    report = restore(direct)
    end_hold(Hold.current().pk, None)
    direct.sweep()
    assert direct.provider.deletions == []
    assert "when the hold ends: 1." in report
    clock.shift(timedelta(days=7))
    direct.sweep()
    assert len(direct.provider.deletions) == 1


def test_a_session_that_ended_after_the_backup_does_not_come_back(direct):
    browser = direct.browser("finance-1")
    restore(direct)
    assert browser.get("/approvals/").status_code == 302


class TestWithAQuestion:
    @pytest.fixture
    def ledger(self):
        with AskingLedger(token="store-token-4f9a1c") as server:
            yield server

    def test_the_call_begins_again(self, make_team):
        team = make_team(rules=[{"name": "All", "server": "store", "effect": "allow"}])
        chat, call = team.propose(Tool("store", "ship"))
        assert call["state"] == "needs_input"
        restore(team)
        assert states(team.support.look(chat)) == ["pending"]
        team.support.approve(call)
        assert states(team.support.wait(chat)) == ["needs_input"]
        assert_evidence_holds()


def test_a_call_that_waited_for_its_server_is_no_longer_said_to_be_approved(make_team, mode):
    team = make_team(mode, rules=[{**LARGE, "approvals": 1}])
    chat, call = team.propose(refund)
    with team.ledger.down():
        team.finance.approve(call)
        assert states(team.support.wait(chat)) == ["approved"]
        restore(team)
    [call] = team.support.look(chat)["calls"]
    assert (call["state"], call["retry_at"], "stays approved" in call["note"]) == ("pending", None, False)
    team.finance.approve(call, revision=call["revision"])
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    assert_evidence_holds()
