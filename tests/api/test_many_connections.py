"""What one person's many event streams and sockets cost."""

import asyncio
import json
import re
import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.db.backends.utils import CursorWrapper
from hypothesis import given
from hypothesis import strategies as st

from chatapp import live
from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_own_token, create_token
from chatapp.asgi import application
from chatapp.live import topics
from chatapp.web.live.page import LivePage
from tests.api.test_events import path_of
from tests.fakes.provider import Gate, Say
from tests.people import eventually, refund

MOST = 100


class Connection:
    """To the application on the team's loop, where its queries can be counted."""

    def __init__(self, team, kind, path, headers):
        self.heard, self._incoming = "", asyncio.Queue()
        self._incoming.put_nowait({"type": {"http": "http.request", "websocket": "websocket.connect"}[kind]})
        scope = {"type": kind, "method": "GET", "path": path, "query_string": b"", "scheme": "http"}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in {"host": "localhost", **headers}.items()]
        self._served = asyncio.run_coroutine_threadsafe(application(scope, self._incoming.get, self._hear), team.loop)

    async def _hear(self, message):
        self.heard += message.get("text") or message.get("body", b"").decode()

    @property
    def text(self):
        return "".join(
            json.loads(data)["text"] for data in re.findall("event: (?:message|text)\ndata: (.*)", self.heard)
        )

    def close(self):
        self._served.cancel()


@pytest.fixture
def connect(direct):
    with ExitStack() as stack:

        def connect(kind, path, **headers):
            stack.callback((connection := Connection(direct, kind, path, headers)).close)
            return connection

        yield connect


def test_a_hundred_streams_follow_a_running_answer_without_reading_the_database(direct, connect, monkeypatch):
    words = [f"word-{number} " for number in range(30)]
    direct.provider.script(Say("".join(words) + "the-end", delay=0.1, hold=(gate := Gate(after=30))))
    path = path_of(direct.support, direct.support.start())
    token = create_token(User.objects.get(username="support"))
    streams = [connect("http", path, authorization=f"Bearer {token}") for _ in range(MOST)]
    eventually(lambda: all("word-0" in each.heard for each in streams), seconds=60)

    queries, execute = [], CursorWrapper._execute
    monkeypatch.setattr(
        CursorWrapper, "_execute", lambda self, sql, *more: queries.append(sql) or execute(self, sql, *more)
    )
    eventually(lambda: all("word-29" in each.heard for each in streams), seconds=60)
    threading.Event().wait(0.5)
    assert len([sql for sql in queries if sql.startswith("SELECT")]) < 20

    gate.release()
    eventually(lambda: all("event: end" in each.heard for each in streams), seconds=60)
    assert {each.text for each in streams} == {"".join(words) + "the-end"}
    assert len([sql for sql in queries if 'FROM "conversations_response"' in sql]) < MOST


def test_a_stream_ends_after_stop(direct, connect):
    direct.provider.script(Say("Half an answer", hold=(gate := Gate(after=2))))
    token, chat = create_token(User.objects.get(username="support")), direct.support.start()
    stream = connect("http", path_of(direct.support, chat), authorization=f"Bearer {token}")
    eventually(lambda: "Half" in stream.heard)
    direct.support.post(f"conversations/{chat['id']}/stop")
    eventually(lambda: "event: end" in stream.heard)
    gate.release()
    assert '"state": "stopped"' in stream.heard


def test_a_stream_tells_nothing_more_once_its_token_has_expired(direct, connect, clock):
    chat, call = direct.propose(refund)
    token = create_own_token(User.objects.get(username="support"), "Brief", ["read"], timedelta(hours=1))
    stream = connect("http", path_of(direct.support, chat), authorization=f"Bearer {token}")
    eventually(lambda: "event: turn" in stream.heard)
    clock.shift(timedelta(hours=2))
    direct.finance.deny(call)
    eventually(lambda: '"status": 401' in stream.heard)
    assert "denied" not in stream.heard


@given(st.lists(st.tuples(st.text(max_size=4), st.sampled_from(["heard", "lost", "twice", "read early"]))))
def test_text_is_whole_whatever_events_are_lost_repeated_or_overtaken(pieces):
    from chatapp.api.turn_events import Snapshot

    saved, snapshot = "", Snapshot(texts={1: ""}, streaming={1})
    for text, fate in [*pieces, ("", "heard")]:
        event, saved = {"response": 1, "start": len(saved), "text": text}, saved + text
        if fate == "read early":
            snapshot.texts[1] = saved
        for _ in range({"lost": 0, "twice": 2}.get(fate, 1)):
            if not snapshot.add_text(event):
                snapshot.texts[1] = saved
        assert saved.startswith(snapshot.texts[1])
    assert snapshot.texts[1] == saved


def test_one_persons_pages_do_not_stand_before_everyone_elses(direct, connect, monkeypatch):
    def open_page(username):
        cookie = f"sayso_session={direct.browser(username).session.session_key}"
        return connect("websocket", "/live/", origin="http://localhost", cookie=cookie)

    pages = [open_page("support") for _ in range(6)]
    eventually(lambda: all(page.heard for page in pages))
    busy, update, reached, go_on = User.objects.get(username="support").pk, LivePage.update, [], threading.Event()

    def update_slowly(page, *news):
        if page._user().pk == busy:
            reached.append(page)
            go_on.wait(60)
        return update(page, *news)

    monkeypatch.setattr(LivePage, "update", update_slowly)
    try:
        live.publish(topics.user(busy), "chats")
        eventually(lambda: reached)
        other = open_page("outsider")
        eventually(lambda: other.heard)
        assert len(reached) == 1
    finally:
        go_on.set()
    eventually(lambda: len(reached) >= 6)
