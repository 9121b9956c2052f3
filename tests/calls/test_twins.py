"""Whoever decides a write is told of an identical one."""

from datetime import timedelta

from chatapp.accounts.actions import delete_user
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from tests.fakes.provider import Tool, Use
from tests.people import REFUNDS, eventually, lookup, refund, refund_of, states


def note(team, call):
    return team.support.get(f"calls/{call['id']}")["note"]


def page(team, call, username="finance-1"):
    return team.browser(username).get(f"/calls/{call['id']}/").text


def test_the_warning_follows_a_call_in_doubt_to_its_settling(team, clock):
    chat, first = team.propose(refund)
    team.ledger.drop_next()
    team.finance.approve(first)
    team.support.wait(chat)
    _, second = team.propose(refund)
    assert "its outcome is unknown" in note(team, second)

    team.finance.post(f"calls/{first['id']}/settle", ran=True)
    assert note(team, second) == "An identical call already ran in the last 24 hours. This would do it again."
    assert f'<a href="/calls/{first["id"]}/">See that call' in page(team, second)
    assert team.support.get(f"calls/{second['id']}")["identical_calls"] == [first["id"]]
    assert team.ledger.count("refund_order") == 1
    clock.shift(timedelta(hours=25))
    assert note(team, second) == ""


def test_it_goes_when_the_other_call_is_settled_as_not_run(direct):
    chat, first = direct.propose(refund)
    direct.ledger.refuse_next(502)
    direct.finance.approve(first)
    direct.support.wait(chat)
    _, second = direct.propose(refund)
    direct.finance.post(f"calls/{first['id']}/settle", ran=False)
    assert note(direct, second) == ""


def test_two_waiting_calls_warn_of_each_other_and_then_of_the_one_that_ran(direct):
    direct.provider.script(Use(refund, refund, refund_of(5)))
    chat = direct.support.ask()
    first, second, other = chat["calls"]
    assert [call["identical_calls"] for call in chat["calls"]] == [[second["id"]], [first["id"]], []]
    assert "is also waiting" in direct.browser("support").get(f"/chats/{chat['id']}/").text
    direct.finance.approve(first)
    assert states(direct.support.wait(chat)) == ["succeeded", "pending", "pending"]
    assert ("already ran" in note(direct, second), note(direct, other)) == (True, "")


def test_a_read_draws_no_warning(make_team):
    team = make_team(rules=[])
    team.provider.script(Use(lookup, lookup))
    assert [call["note"] for call in team.support.ask()["calls"]] == ["", ""]


def test_someone_elses_call_is_named_but_not_linked(make_team):
    team = make_team(rules=[REFUNDS])
    echo = Tool("store", "echo", {"text": "Notify the customer"})
    team.provider.script(Use(echo))
    [theirs] = team.outsider.ask()["calls"]
    _, mine = team.propose(echo)
    shown = page(team, mine, "support")
    assert ("An identical call is also waiting" in shown, theirs["id"] in shown) == (True, False)


def test_a_running_call_is_in_doubt_once_its_requester_is_deleted(direct):
    _, call = direct.propose(refund)
    held = direct.ledger.hold_next()
    direct.finance.approve(call)
    eventually(lambda: direct.ledger.calls)
    delete_user(User.objects.get(username="support"), None)
    in_doubt = Call.objects.in_doubt().count()
    held.release()
    assert in_doubt == 1
