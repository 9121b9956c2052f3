"""A preview reads in the session that its call will go in."""

from datetime import timedelta

import pytest

from chatapp.calls.previews import reading
from chatapp.servers.models import KeptSession
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.tab_servers import HttpTabs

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
