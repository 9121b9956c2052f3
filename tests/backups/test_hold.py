"""What needs a person while a restored installation is on hold, and how the hold begins and ends."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command

from chatapp.audit.models import Entry
from chatapp.engine.restore import begin_hold
from chatapp.hold import notes
from chatapp.hold.models import Hold
from chatapp.operations.doctor import storage
from chatapp.servers.models import Server
from tests.backups.restarts import (
    assert_evidence_holds,
    restart,
    restore,
    restore_while_refunding,
    snapshot,
    start_refund,
)
from tests.fakes.provider import Say, Use
from tests.people import LARGE, READS, REFUND, SMALL, lookup, refund, refund_of, states

DAILY = {**SMALL, "name": "Daily limit", "when": "total.amount > 1000", "effect": "ask"}


def failed_chat(team):
    team.provider.fail_next(401)
    return team.support.ask()


def say(team, chat, tool):
    """Gives the state of the call that the model then makes."""
    team.provider.script(Use(tool))
    return states(team.support.say(chat, "Please go on"))[-1]


def by_hand(team, tool, arguments):
    call = team.support.post(f"servers/{Server.objects.get().pk}/calls", tool=tool, arguments=arguments).json()
    team.settle()
    return team.support.get(f"calls/{call['id']}")


def end_hold(team):
    return team.admin.post(f"hold/{team.admin.get('hold')['hold']['id']}/end")


def command(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_a_later_message_in_an_interrupted_chat_asks_before_it_writes(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, _ = restore_while_refunding(team)
    assert (say(team, chat, refund_of(639)), team.ledger.count("refund_order")) == ("pending", 1)
    assert "on hold after a restore" in team.support.queue()[0]["note"]


def test_so_does_trying_again_an_answer_that_had_failed_before_the_backup(make_team):
    team = make_team(rules=[SMALL])
    chat = failed_chat(team)
    restore(team)
    team.provider.script(Use(refund))
    assert (states(team.support.retry(chat)), team.ledger.count("refund_order")) == (["pending"], 0)


def test_so_does_a_write_by_hand_but_no_read_and_no_chat_that_was_finished_or_is_new(make_team):
    team = make_team(rules=[READS, SMALL])
    unfinished, finished = failed_chat(team), team.support.ask()
    restore(team)
    assert by_hand(team, "refund_order", REFUND)["state"] == "pending"
    assert by_hand(team, "get_order", {"order_id": 7})["state"] == "succeeded"
    assert [say(team, unfinished, lookup), say(team, finished, refund_of(1))] == ["succeeded"] * 2
    assert (team.propose(refund_of(2))[1]["state"], team.ledger.count("refund_order")) == ("succeeded", 2)


def test_a_restored_call_counts_in_totals_for_a_day_whatever_becomes_of_it(make_team, clock):
    team = make_team(rules=[SMALL, DAILY])
    chat, call = restore_while_refunding(team)
    assert team.propose(refund_of(300), Say("Refunded."))[1]["state"] == "succeeded"
    assert team.propose(refund_of(100))[1]["state"] == "pending"
    team.support.deny(call)
    team.support.wait(chat)
    assert (team.propose(refund_of(101))[1]["state"], team.ledger.count("refund_order")) == ("pending", 2)
    clock.shift(timedelta(hours=25))
    assert team.propose(refund_of(900))[1]["state"] == "succeeded"


def test_ending_the_hold_sends_nothing_and_lets_rules_approve_again(make_team):
    team = make_team(rules=[SMALL])
    chat = failed_chat(team)
    restore(team)
    waiting = by_hand(team, "refund_order", REFUND)
    assert team.support.post(f"hold/{team.support.get('hold')['hold']['id']}/end").status_code == 403
    assert end_hold(team).status_code == 204
    restart(team)
    assert (team.admin.get("hold"), team.support.get(f"calls/{waiting['id']}")["state"]) == ({"hold": None}, "pending")
    assert (say(team, chat, refund_of(5)), team.ledger.count("refund_order")) == ("succeeded", 1)
    assert Entry.objects.get(action="hold.ended").actor_id
    assert_evidence_holds()


def test_a_second_restore_keeps_what_the_first_held_and_must_be_ended_itself(make_team):
    team = make_team(rules=[SMALL])
    chat = failed_chat(team)
    restore(team)
    first = team.admin.get("hold")["hold"]
    assert team.support.retry(chat)["error"] is None
    restore(team)
    assert team.admin.get("hold")["hold"]["data_from"] == first["data_from"]
    assert "restored again" in team.admin.post(f"hold/{first['id']}/end").json()["detail"]
    assert say(team, chat, refund) == "pending"


def test_admins_see_a_banner_and_a_page_that_lists_the_calls_and_ends_the_hold(make_team):
    team = make_team(rules=[SMALL])
    _, call = restore_while_refunding(team)
    admin = team.browser("admin")
    assert ["/hold/" in each.get("/rules/").text for each in (admin, team.browser("support"))] == [True, False]
    assert call["id"] in admin.get("/hold/").text
    page = admin.post(f"/hold/{Hold.objects.get().pk}/end/", follow=True).text
    assert ("The hold has ended." in page, "on hold after a restore" in page) == (True, False)


def test_the_operator_begins_sees_and_ends_a_hold(direct):
    direct.propose(refund)
    assert "wait for a person: 1." in command("restore", "--in-place")
    assert direct.finance.queue()[0]["may_have_run"] is True
    assert "between the time of the copy and" in command("hold")
    assert "which it does not know" in direct.browser("admin").get("/hold/").text
    assert "sayso hold --end" in next(storage.restores()).fix
    assert [command("hold", "--end"), command("hold")] == ["The hold has ended.\n", "Sayso is not on hold.\n"]


def test_a_hold_that_begins_between_a_claim_and_its_first_byte_keeps_the_call_back(make_team, mode, monkeypatch):
    team, write = make_team(mode, rules=[SMALL]), notes.write

    def write_late():
        begin_hold(Hold.Cause.IN_PLACE)
        write()

    monkeypatch.setattr(notes, "write", write_late)
    chat, call = team.propose(refund)
    assert (chat["state"], call["state"], team.ledger.count("refund_order")) == ("waiting", "pending", 0)


def test_so_does_a_database_that_is_put_back_just_then(make_team, monkeypatch):
    team, write = make_team(rules=[]), notes.write
    chat, call = team.propose(refund)
    put_back = snapshot()

    def write_late():
        put_back()
        write()

    monkeypatch.setattr(notes, "write", write_late)
    team.support.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["pending"], 0)


def test_a_call_in_flight_when_the_hold_begins_ends_with_its_answer(team):
    chat, call = team.propose(refund)
    held = team.ledger.hold_next()
    team.finance.approve(call)
    assert held.reached.wait(20)
    begin_hold(Hold.Cause.IN_PLACE)
    assert [call["state"] for call in team.finance.queue()] == ["pending"]
    held.release()
    (call,) = team.support.wait(chat)["calls"]
    assert (call["state"], call["result"], team.finance.queue()) == ("succeeded", "Refunded 640.00 on order 1042", [])
    assert "Refunded 640.00" in team.browser("finance-1").get(f"/calls/{call['id']}/").text
    assert (states(team.support.retry(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    assert ("Refunded 640.00" in team.told(), '"approve": false' in team.told()) == (True, False)
    assert_evidence_holds()


def test_rules_know_that_the_chat_has_used_it(make_team):
    rule = {"name": "No refund after a lookup", "effect": "deny", "when": '"store/get_order" in chat.tools'}
    team = make_team(rules=[READS, {**rule, "tool": "refund_order"}])
    team.provider.script(Use(lookup), Use(refund))
    held = team.ledger.hold_next()
    chat = team.support.start()
    assert held.reached.wait(20)
    begin_hold(Hold.Cause.IN_PLACE)
    held.release()
    team.support.wait(chat)
    assert states(team.support.retry(chat)) == ["succeeded", "blocked"]


def test_if_it_was_denied_meanwhile_the_record_shows_that_it_ran(make_team, mode):
    team = make_team(mode, rules=[SMALL])
    chat, held = start_refund(team)
    begin_hold(Hold.Cause.IN_PLACE)
    team.support.deny(team.support.queue()[0])
    held.release()
    (call,) = team.support.wait(chat)["calls"]
    assert (call["state"], call["late_answer"], "Refunded" in call["result"]) == ("denied", "succeeded", True)
    assert_evidence_holds()


class TestPutBackUnannounced:
    @pytest.fixture
    def refunded(self, make_team, mode):
        """A refund has run since the snapshot, in which it lacks its second approval."""
        team = make_team(mode, rules=[LARGE])
        chat, call = team.propose(refund)
        team.finance.approve(call)
        team.settle()
        put_back = snapshot()
        team.finance_2.approve(call)
        assert states(team.support.wait(chat)) == ["succeeded"]
        return team, chat, call, put_back

    def test_a_running_sayso_notices_at_its_next_sweep(self, refunded):
        team, _, _, put_back = refunded
        team.sweep()
        assert team.admin.get("hold")["hold"] is None
        put_back()
        team.sweep()
        assert (team.admin.get("hold")["hold"]["cause"], team.finance.queue()[0]["may_have_run"]) == ("detected", True)

    def test_or_before_it_would_send(self, refunded):
        team, chat, call, put_back = refunded
        put_back()
        team.finance_2.approve(call)
        [call] = team.support.wait(chat)["calls"]
        assert (call["state"], call["may_have_run"], team.ledger.count("refund_order")) == ("pending", True, 1)
        for reviewer in (team.finance, team.finance_2):
            reviewer.approve(call, revision=call["revision"])
        assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 2)
        assert_evidence_holds()

    @pytest.mark.parametrize("mode", ["direct"])
    def test_the_original_is_held_only_once_the_copy_has_written(self, refunded):
        team, _, _, copy = refunded
        original = snapshot()
        copy()
        restart(team)
        assert end_hold(team).status_code == 204
        restart(team)
        assert Hold.current() is None
        chat, call = team.propose(lookup)
        team.support.approve(call)
        assert states(team.support.wait(chat)) == ["succeeded"]
        original()
        restart(team)
        assert Hold.current() is None

        copy()
        restart(team)
        chat, call = team.propose(refund_of(1))
        team.support.approve(call)
        assert states(team.support.wait(chat)) == ["succeeded"]
        original()
        restart(team)
        assert Hold.current()


class TestAfterTimeAway:
    def delayed(self, team, *voters):
        """Its server was down when it was approved, and is back."""
        chat, call = team.propose(refund)
        with team.ledger.down():
            for voter in voters:
                voter.approve(call)
            assert states(team.support.wait(chat)) == ["approved"]
            team.sweep()
        return chat, call

    def test_an_approved_call_keeps_its_votes_and_one_reviewer_confirms_it(self, make_team, mode, clock):
        team = make_team(mode, rules=[LARGE])
        chat, call = self.delayed(team, team.finance, team.finance_2)
        clock.shift(timedelta(minutes=6))
        restart(team)
        [waiting] = team.finance.queue()
        assert ("Check in store" in waiting["note"], team.ledger.count("refund_order")) == (True, 0)
        assert team.support.approve(call).status_code == 403
        assert team.finance.approve(call).status_code == 200
        assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
        assert Hold.current() is None
        assert_evidence_holds()

    def test_a_call_that_a_grant_approved_is_confirmed_by_its_requester(self, make_team, clock):
        team = make_team(rules=[])
        chat, call = team.propose(refund_of(1), Say("Refunded."), Use(refund))
        team.support.approve(call, grant="always")
        team.support.wait(chat)
        with team.ledger.down():
            assert states(team.support.say(chat, "And the rest")) == ["succeeded", "approved"]
        clock.shift(timedelta(minutes=6))
        restart(team)
        [waiting] = team.support.queue()
        assert team.ledger.count("refund_order") == 1
        team.support.approve(waiting)
        assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"] * 2, 2)
        assert_evidence_holds()

    def test_however_long_it_was_the_call_may_have_run_and_is_not_repeated_unasked(self, make_team, clock):
        team = make_team(rules=[READS, SMALL, DAILY])
        chat, _ = team.propose(lookup, Say("Found."))
        with team.ledger.down():
            assert say(team, chat, refund) == "approved"
            team.sweep()
        clock.shift(timedelta(hours=25))
        restart(team)
        [waiting] = team.support.queue()
        assert (waiting["may_have_run"], team.propose(refund_of(600))[1]["state"]) == (True, "pending")
        assert (say(team, chat, refund), team.ledger.count("refund_order")) == ("pending", 0)
        assert_evidence_holds()

    def test_a_short_absence_needs_nobody_however_old_the_approval(self, make_team, clock):
        team = make_team(rules=[])
        chat, call = team.propose(refund)
        with team.ledger.down():
            team.support.approve(call)
            team.settle()
            clock.shift(timedelta(hours=1))
            team.sweep()
        clock.shift(timedelta(minutes=4))
        restart(team)
        assert team.support.queue() == []
        clock.shift(timedelta(minutes=2))
        team.sweep()
        assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)

    def test_without_a_state_folder_an_old_approval_is_confirmed_and_calls_still_run(
        self, make_team, clock, settings, tmp_path, caplog
    ):
        settings.STATE_DIR = tmp_path / "state"
        settings.STATE_DIR.write_text("A file is in the way.")
        team = make_team(rules=[])
        chat, call = self.delayed(team, team.support)
        clock.shift(timedelta(minutes=6))
        restart(team)
        assert states(team.support.look(chat)) == ["pending"]
        team.support.approve(call)
        assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
        assert_evidence_holds()
        assert "could not be noted" in caplog.text
