"""A deleted chat's words are gone from the bytes of the search index, and on SQLite from the whole database."""

import random
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection

from chatapp import jobs
from chatapp.accounts.actions import delete_user
from chatapp.accounts.models import User
from chatapp.chats.actions import delete_conversation
from chatapp.chats.history import fulltext, indexing, words
from chatapp.chats.models import Conversation, Turn
from chatapp.web.views import drafts
from tests.fakes.provider import Say

ASKED, ANSWERED = "zanzibarquokka", "marmaladeoxbow"


def stored_bytes():
    if connection.vendor == "sqlite":
        # Closing a file drops this process's locks on it, which SQLite relies on.
        name = connection.settings_dict["NAME"]
        return subprocess.run(["cat", name, f"{name}-wal"], capture_output=True, check=False).stdout
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
        cursor.execute("SELECT pg_read_binary_file(pg_relation_filepath('history_index'))")
        return bytes(cursor.fetchone()[0])


def left_of(*texts):
    """FTS5 stores a term without the start that it shares with the one before."""
    found = stored_bytes()
    return [text for text in texts if text[4:].encode() in found]


def purge(team):
    jobs.submit("purge_index")
    team.settle()


@pytest.fixture
def chat(direct):
    direct.outsider.ask("A chat that stays")
    direct.provider.script(Say(f"It is {ANSWERED}"))
    chat = direct.support.ask(f"What is {ASKED}")
    direct.sweep()
    assert left_of(ASKED, ANSWERED) == [ASKED, ANSWERED]
    return chat


@pytest.mark.parametrize("way", ["page", "api", "retention", "owner"])
def test_no_word_is_left_however_a_chat_is_deleted(direct, chat, way, settings, clock):
    if way == "page":
        direct.browser("support").post(f"/chats/{chat['id']}/delete/")
    elif way == "api":
        direct.support.request("DELETE", f"conversations/{chat['id']}", None)
    elif way == "owner":
        delete_user(User.objects.get(username="support"), User.objects.get(username="admin"))
    else:
        settings.RETENTION_DAYS = 1
        Conversation.objects.exclude(pk=chat["id"]).update(updated_at=clock.now().astimezone() + timedelta(days=2))
        clock.shift(timedelta(days=2))
        direct.sweep()
    direct.settle()
    clock.shift(timedelta(hours=1))  # on a busy machine, a first try may have met a reader
    purge(direct)
    assert left_of(ASKED, ANSWERED) == []
    assert direct.outsider.get("conversations?q=stays")["count"] == 1


def test_a_reader_only_delays_the_purge(direct, chat, clock):
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM history_passage").fetchone()
            direct.support.request("DELETE", f"conversations/{chat['id']}", None)
            direct.settle()
            assert left_of(ASKED) == [ASKED]
    else:
        direct.support.request("DELETE", f"conversations/{chat['id']}", None)
        direct.settle()
    clock.shift(timedelta(hours=1))
    direct.sweep()
    assert left_of(ASKED, ANSWERED) == []


def test_many_deletions_from_a_large_index_leave_the_rest_whole(direct, clock, monkeypatch):
    monkeypatch.setattr(fulltext, "PAGES_AT_ONCE", 2)
    chance, owner, said, deleted = random.Random(4), User.objects.get(username="support"), {}, []
    for _ in range(3):
        for _ in range(20):
            terms = ["".join(chance.choices("abcdefghijklmnop", k=14)) for _ in range(chance.choice([3, 40, 400]))]
            chat = Conversation.objects.create(owner=owner, title=terms[0], unindexed_at=clock.now().astimezone())
            chat.head = Turn.objects.create(conversation=chat, text=" ".join(terms), state=Turn.State.DONE)
            chat.save()
            said[chat] = terms[:3]
        indexing.catch_up(Conversation.objects.all())
        for chat in chance.sample(list(said), 8):
            deleted += said.pop(chat)
            delete_conversation(chat)
        direct.settle()
        clock.shift(timedelta(hours=1))
        purge(direct)
        assert left_of(*deleted) == []
    assert {len(fulltext.matches(owner.pk, words.sought_by(terms[1]), 9)) for terms in said.values()} == {1}


def test_only_its_writers_browser_learns_that_a_draft_has_lost_its_chat(direct, client):
    owner, kept, deleted = User.objects.get(username="support"), direct.support.ask("One"), direct.support.ask("Two")
    places = ["/", f"/chats/{kept['id']}/", f"/turns/{Turn.objects.get(text='One').pk}/edit/", "/chats/x/"]
    lost = [f"/chats/{deleted['id']}/", f"/turns/{Turn.objects.get(text='Two').pk}/edit/"]
    direct.support.request("DELETE", f"conversations/{deleted['id']}", None)

    def gone(writer):
        return client.get("/drafts/", {"writer": writer, "place": places + lost}).json()["gone"]

    token = drafts.writer_token(owner.pk)
    assert (gone(token), gone(f"{owner.pk}.wrong"), gone("é")) == (lost, [], [])
    delete_user(owner, User.objects.get(username="admin"))
    assert gone(token) == places + lost
