"""Chats that expire, and what a deleted chat leaves at its provider."""

import io
from datetime import datetime, timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command

from chatapp.accounts.actions import delete_user
from chatapp.accounts.models import User
from chatapp.chats import retention
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Attachment, Conversation, Item, RemoteCopy, Response, Turn
from chatapp.chats.traces.models import Exchange, Piece
from chatapp.engine import remote_copies
from chatapp.providers.models import Provider
from tests.fakes.provider import Code, FakeProvider, Gate, Say, Use
from tests.hosted_tools.test_turns import chat_with_sales
from tests.people import eventually, refund

MONTH = timedelta(days=30)


def delete(team, chat):
    assert team.support.request("DELETE", f"conversations/{chat['id']}", None).status_code == 204
    team.sweep()


def deleted(team):
    return sorted(path.split("/")[2] for path in team.provider.deletions)


def chat_with_code(team):
    Provider.objects.update(kind="openai", store=None)
    chat = chat_with_sales(team)
    team.provider.script(Code("total()", lambda files: "12"), Say("Twelve."))
    return team.support.say(chat, "Add them up")


def test_an_idle_chat_goes_whole_and_its_evidence_stays(direct, clock, settings):
    team, chat = direct, chat_with_code(direct)
    team.provider.script(Use(refund))
    [call] = team.support.say(chat, "Refund it")["calls"]
    team.finance.approve(call)
    team.settle()
    file = Attachment.objects.get().file.name
    clock.shift(MONTH)
    team.sweep()
    kept = [Conversation, Turn, Response, Item, Passage, Exchange, Piece, Attachment, RemoteCopy]
    assert all(model.objects.exists() for model in kept), "it is off by default"

    settings.RETENTION_DAYS = 31
    team.sweep()
    assert Conversation.objects.exists()
    clock.shift(timedelta(days=1))
    team.sweep()
    team.sweep()
    assert [model for model in kept if model.objects.exists()] == []
    assert not default_storage.exists(file)
    assert deleted(team) == ["containers", "files", *["responses"] * 4]
    assert team.finance.get(f"calls/{call['id']}")["state"] == "succeeded"
    call_command("audit", "verify", stdout=io.StringIO())


def test_a_chat_that_waits_is_spared_and_its_late_answer_gets_the_full_time(make_team, clock, settings):
    team, settings.RETENTION_DAYS = make_team(), 1
    chat, call = team.propose(refund)
    Conversation.objects.update(updated_at=clock.now().astimezone() - MONTH)
    Response.objects.update(started_at=clock.now().astimezone() - MONTH)
    team.sweep()
    team.finance.approve(call)
    team.settle()
    team.sweep()
    assert team.support.look(chat)["messages"][-1]["text"] == "Done."
    clock.shift(timedelta(days=1))
    team.sweep()
    assert not Conversation.objects.exists()


def test_a_sweep_deletes_one_batch_oldest_first(direct, clock, settings, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    chats = [direct.support.post("conversations").json()["id"] for _ in range(3)]
    settings.RETENTION_DAYS = 30
    clock.shift(MONTH)
    direct.sweep()
    assert [chat["id"] for chat in direct.support.get("conversations")["items"]] == chats[2:]


def test_people_are_told_that_chats_expire(direct, settings):
    chat, browser = direct.support.ask(), direct.browser("support")
    pages = ["/", "/chats/", f"/chats/{chat['id']}/"]
    assert chat["expires_at"] is None
    assert not any("Chats are deleted" in browser.get(page).text for page in pages)
    settings.RETENTION_DAYS = 30
    chat = direct.support.look(chat)
    assert datetime.fromisoformat(chat["expires_at"]) - datetime.fromisoformat(chat["updated_at"]) == MONTH
    assert all("deleted 30 days after" in browser.get(page).text for page in pages)


@pytest.mark.parametrize("with_its_user", [False, True])
def test_deleting_a_chat_deletes_its_copies_once_and_no_others(direct, with_its_user):
    team, chat = direct, chat_with_code(direct)
    other = team.outsider.ask()
    if with_its_user:
        delete_user(User.objects.get(username="support"), User.objects.get(username="admin"))
    else:
        delete(team, chat)
    team.sweep()
    assert deleted(team) == ["containers", "files", "responses", "responses"]
    assert team.provider.files.uploads == team.provider.files.containers == {}
    assert team.provider.store.get(Response.objects.get(turn__conversation=other["id"]).remote_id)


def test_a_chat_that_was_never_stored_asks_for_no_deletion(make_team):
    team = make_team(store=False)
    delete(team, team.support.ask())
    assert deleted(team) == []


def test_an_answer_that_streams_while_its_chat_is_deleted_is_deleted_too(direct):
    direct.provider.script(Say("One two", hold=(gate := Gate(after=1))))
    chat = direct.support.start()
    eventually(lambda: gate.reached.is_set() and len(direct.support.look(chat)["messages"]) == 2)
    delete(direct, chat)
    direct.sweep()
    assert deleted(direct) == ["responses"]


@pytest.mark.parametrize("status", [404, 405])
def test_a_provider_that_has_lost_it_or_cannot_delete_is_asked_once(direct, status):
    direct.provider.deletion_status = status
    delete(direct, direct.support.ask())
    assert (deleted(direct), RemoteCopy.objects.count()) == (["responses"], 0)


def test_a_provider_that_is_down_is_asked_once_a_round_until_it_is_back(direct, clock):
    direct.provider.deletion_status = 503
    delete(direct, direct.support.say(direct.support.ask(), "More"))
    direct.sweep()
    assert len(deleted(direct)) == 1
    direct.provider.deletion_status = None
    clock.shift(remote_copies.FIRST_WAIT)
    direct.sweep()
    assert (len(deleted(direct)), RemoteCopy.objects.count()) == (3, 0)


def test_deleting_is_given_up_in_the_end(direct, clock, monkeypatch):
    monkeypatch.setattr(remote_copies, "MOST_ATTEMPTS", 2)
    direct.provider.deletion_status = 500
    delete(direct, direct.support.ask())
    for _ in range(2):
        clock.shift(remote_copies.LONGEST_WAIT)
        direct.sweep()
    assert (len(deleted(direct)), RemoteCopy.objects.count()) == (2, 0)


def test_no_id_goes_to_a_providers_new_address(direct):
    chat = direct.support.ask()
    with FakeProvider() as elsewhere:
        Provider.objects.update(base_url=elsewhere.base_url)
        delete(direct, chat)
    assert (elsewhere.deletions, RemoteCopy.objects.count()) == ([], 0)
