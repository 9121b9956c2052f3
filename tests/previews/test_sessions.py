"""A preview reads in the session that its call will go in."""

from datetime import timedelta

import pytest

from chatapp.calls.previews import reading
from chatapp.servers.models import KeptSession, Server
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.tab_servers import HttpTabs
from tests.people import states
from tests.recipes import using

PAGE = "https://shop.example.com/cart"
open_page = Tool("web", "open_page", {"url": PAGE})


@pytest.fixture
def web():
    with HttpTabs() as server:
        yield server


@pytest.fixture
def team(make_team, web):
    return make_team(servers=[{**web.entry, "previews": {"open_page": {"tool": "click"}}}])


def test_it_sees_what_earlier_calls_left_open(team):
    chat, call = team.propose(open_page, Use(Tool("web", "open_page", {"url": f"{PAGE}/pay"})), Say("Done."))
    team.support.approve(call)
    second = team.support.wait(chat)["calls"][1]
    assert (PAGE in second["preview"]["text"], second["session_was_lost"], KeptSession.objects.count()) == (
        True,
        False,
        1,
    )


def test_the_end_of_a_session_that_only_previews_went_in_is_no_loss(team, clock):
    chat, call = team.propose(open_page, Say("Done."))
    clock.shift(timedelta(hours=2))
    team.sweep()
    assert KeptSession.objects.get().holder == ""
    team.support.approve(call)
    [call] = team.support.wait(chat)["calls"]
    assert (call["state"], call["session_was_lost"]) == ("succeeded", False)


@pytest.mark.parametrize(("first", "is_lost"), [("SELECT 1", False), ("CREATE TEMP TABLE notes (id int)", True)])
def test_a_recipes_reads_leave_nothing_to_lose(make_team, web, clock, first, is_lost):
    async def execute_sql(sql: str) -> str:
        return "Done"

    web.add_tool(execute_sql)
    team = make_team(servers=[web.entry])
    server = Server.objects.get(label="web")
    team.admin.post(f"servers/{server.pk}/test")
    using.use(team, server, **using.SQL)
    delete = Tool("web", "execute_sql", {"sql": "DELETE FROM orders WHERE id = 1"})
    read = Tool("web", "execute_sql", {"sql": "SELECT 2"})
    chat, call = team.propose(Tool("web", "execute_sql", {"sql": first}), Use(read), Use(delete), Say("Done."))
    if is_lost:
        team.finance.approve(call, reason="It is temporary")
    assert states(team.support.wait(chat)) == ["succeeded", "succeeded", "pending"]
    clock.shift(timedelta(hours=2))
    team.sweep()
    waiting = team.support.wait(chat)["calls"][-1]
    assert (KeptSession.objects.get().holder, waiting["session_was_lost"]) == ("", is_lost)
    team.finance.approve(waiting)
    sent = team.support.wait(chat)["calls"][-1]
    assert (sent["state"], sent["session_was_lost"]) == ("succeeded", is_lost)


def test_the_end_of_one_that_a_call_went_in_is_told(team, clock):
    chat, call = team.propose(open_page, Use(Tool("web", "open_page", {"url": f"{PAGE}/pay"})))
    team.support.approve(call)
    second = team.support.wait(chat)["calls"][1]
    clock.shift(timedelta(hours=2))
    team.sweep()
    team.support.approve(second)
    second = team.support.wait(chat)["calls"][1]
    assert (second["state"], second["revision"], second["session_was_lost"]) == ("pending", 2, True)


def test_a_slow_preview_costs_its_chat_no_session(team, web, monkeypatch):
    chat, call = team.propose(open_page, Say("Done."), Use(Tool("web", "open_page", {"url": f"{PAGE}/pay"})))
    team.support.approve(call)
    team.support.wait(chat)
    held = web.hold_next()
    with monkeypatch.context() as patch:
        patch.setattr(reading, "SECONDS", 0.3)
        second = team.support.say(chat, "Pay")["calls"][1]
    assert second["preview"]["state"] == "failed"
    held.release()
    team.support.approve(second)
    second = team.support.wait(chat)["calls"][1]
    assert (second["state"], second["session_was_lost"], len(dict(web.ran))) == ("succeeded", False, 1)
