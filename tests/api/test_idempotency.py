"""A write that is sent again with its `Idempotency-Key` is done once."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.chats.models import Attachment, Conversation
from chatapp.servers.models import Server, Tool
from tests.api.document import operations_in
from tests.api.seeds import Seeds
from tests.fakes.asking import AskingLedger
from tests.fakes.library import Library
from tests.fakes.provider import Cut
from tests.fakes.raw_mcp import RawServer
from tests.people import READS, REFUND, SMALL
from tests.previews.trying import run_trials_on_the_teams_loop
from tests.recipes.listings import FILES

CALL = {"tool": "refund_order", "arguments": REFUND}


@pytest.fixture
def ledger():
    with AskingLedger(token="store-token-4f9a1c") as server:
        yield server


class Program:
    def __init__(self, username="support"):
        self.headers = {"Authorization": f"Bearer {create_token(User.objects.get(username=username))}"}

    def send(self, path, body, key="key-1", method="POST"):
        client = Client(headers={**self.headers, "Idempotency-Key": key}, raise_request_exception=False)
        if path == "attachments":
            return client.post(
                "/api/v1/attachments", {"file": SimpleUploadedFile("notes.txt", json.dumps(body).encode())}
            )
        return client.generic(method, f"/api/v1/{path}", "" if body is None else json.dumps(body), "application/json")


def at_once(*requests):
    start = threading.Barrier(len(requests))

    def send(request):
        start.wait()
        try:
            return request()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(requests)) as threads:
        return list(threads.map(send, requests))


@pytest.fixture
def paying(make_team):
    """Refunds run unasked."""
    team = make_team(rules=[SMALL])
    team.store = Server.objects.get().pk
    team.calls = f"servers/{team.store}/calls"
    team.admin.post(f"servers/{team.store}/test")
    return team


def test_a_call_sent_many_times_at_once_runs_once(paying):
    program = Program()
    replies = at_once(*[lambda: program.send(paying.calls, CALL)] * 6)
    paying.settle()
    assert len(paying.ledger.calls) == 1
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(201, str(Call.objects.get().pk))}
    reordered = {"arguments": dict(reversed(REFUND.items())), "tool": "refund_order"}
    assert program.send(paying.calls, reordered).json()["state"] == "succeeded"


def test_another_call_under_the_key_is_refused_but_another_person_has_their_own_keys(paying):
    program, own = Program(), paying.own_server("support", "own")
    program.send(paying.calls, CALL)
    others = [
        (paying.calls, {**CALL, "arguments": {**REFUND, "amount": 641}}),
        (paying.calls, {"tool": "get_order", "arguments": {"order_id": 1042}}),
        (f"servers/{own.pk}/calls", CALL),
    ]
    assert [program.send(path, body).status_code for path, body in others] == [409] * 3
    assert Program("outsider").send(paying.calls, CALL).json()["requester"] == "outsider"
    paying.settle()
    assert len(paying.ledger.calls) == 2


def test_a_call_is_not_made_again_with_a_new_token_a_year_later(paying, clock):
    first = Program().send(paying.calls, CALL).json()
    paying.settle()
    clock.shift(timedelta(days=365))
    assert Program().send(paying.calls, CALL).json()["id"] == first["id"]
    paying.settle()
    assert len(paying.ledger.calls) == 1


def test_a_refused_request_leaves_its_key_free(paying):
    program = Program()
    assert [program.send(paying.calls, body).status_code for body in ({"tool": "nothing"}, CALL)] == [422, 201]
    assert [program.send("conversations", body).status_code for body in ({"model": "none"}, {})] == [422, 201]


def test_a_double_submit_of_the_form_runs_once_and_a_new_form_runs_again(paying):
    path = f"/servers/{paying.store}/tools/{Tool.objects.get(name='refund_order').pk}/run/"
    browsers = [paying.browser("support") for _ in range(2)]

    def filled():
        page = browsers[0].get(path)
        hidden = dict(re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page.text))
        fields = {field.label: field.html_name for field in page.context["form"]}
        return hidden | {fields["Order ID"]: 1042, fields["Amount"]: 640}

    form = filled()
    replies = at_once(*[lambda browser=browser: browser.post(path, form) for browser in browsers])
    paying.settle()
    assert len(paying.ledger.calls) == 1
    assert replies[0]["Location"] == replies[1]["Location"]
    browsers[0].post(path, filled())
    paying.settle()
    assert len(paying.ledger.calls) == 2


def test_other_writes_sent_at_once_are_done_once(direct):
    program = Program()
    replies = at_once(*[lambda: program.send("conversations", {})] * 4)
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(201, str(Conversation.objects.get().pk))}


def test_a_request_that_broke_off_is_not_done_again(direct, monkeypatch, clock):
    program = Program()
    with monkeypatch.context() as patch:
        patch.setattr("chatapp.api.conversations.conversation_out", lambda *_: 1 / 0)
        assert program.send("conversations", {}).status_code == 500
    clock.shift(timedelta(minutes=11))
    reply = program.send("conversations", {})
    assert (reply.status_code, Conversation.objects.count()) == (409, 1)
    assert "may have been done" in reply.json()["detail"]


def test_nothing_of_a_deleted_chat_is_kept_or_told_again_and_a_key_lapses(direct, clock):
    program, body = Program(), {"instructions": "private-words"}
    chat = program.send("conversations", body).json()
    program.send(f"conversations/{chat['id']}/messages", {"text": "private-words"})
    direct.settle()
    direct.support.request("DELETE", f"conversations/{chat['id']}", None)
    reply = program.send("conversations", body)
    assert (reply.status_code, Conversation.objects.count()) == (409, 0)
    kept = [list(model.objects.values()) for model in apps.get_app_config("accounts").get_models()]
    assert not re.search("private-words|key-1", f"{reply.text} {kept}")
    clock.shift(timedelta(days=30))
    assert program.send("conversations", body).status_code == 201


def test_one_key_still_serves_two_conversations(direct):
    program = Program()
    for _ in range(2):
        chat = direct.support.post("conversations").json()
        assert program.send(f"conversations/{chat['id']}/messages", {"text": "Hello"}).status_code == 202
        direct.settle()
    assert len(direct.provider.requests) == 2


def test_a_repeated_prompt_gives_its_text_and_the_same_files(direct):
    with Library() as library:
        program, path = Program(), f"servers/{direct.own_server('support', 'own', url=library.url).pk}/prompts"
        first, second = (program.send(path, {"name": "triage"}).json() for _ in range(2))
    assert first == second and first["text"]
    assert Attachment.objects.count() == len(first["attachments"]) == 2


def test_every_write_says_that_it_takes_a_key_and_is_done_once(make_team, client, monkeypatch):
    with Library() as library, RawServer({None: {"tools": FILES}}) as files:
        library.add_tool(lambda: "Nothing", "search_docs")  # for an assistant's template
        wiki = {"label": "wiki", "url": library.url + "?wiki", "per_user": True}
        team = make_team(rules=[READS], servers=[wiki, {"label": "files", "url": files.url}])
        run_trials_on_the_teams_loop(team, monkeypatch)
        create_token(User.objects.get(username="admin"))
        team.admin, program = team.person("admin"), Program("admin")  # the oldest token is revoked on the way
        fakes = SimpleNamespace(provider=team.provider, ledger=team.ledger, library=library)

        def upload():
            return program.send("attachments", "Notes", key="").json()["id"]

        seeds = Seeds("admin", team.admin, team.outsider, upload, fakes)
        writes = {
            name: each
            for name, each in operations_in(client.get("/api/v1/openapi.json").json()).items()
            if not name.startswith("GET")
        }
        assert seeds.own_server
        refused = set()
        for name in sorted(writes, key=lambda name: (name.startswith("DELETE"), "servers/" in name)):
            assert "Idempotency-Key" in [each["name"] for each in writes[name]["parameters"]], name
            if not is_done_once(team, program, seeds, name):
                refused.add(name)
    # These are refused for want of something to act on. The long key shows that they read the header.
    assert refused == {
        "POST calls/{id}/cancel",
        "POST calls/{id}/preview",
        "POST servers/{id}/accept",
        "POST conversations/{id}/skip-sign-in",
        "POST hold/{id}/end",
    }


def is_done_once(team, program, seeds, name):
    method, path = name.split()
    if path.endswith("/retry"):
        team.provider.script(Cut("Half an"))
    pk = "{id}" in path and seeds.subject(path)
    body = seeds.body(name, pk)
    if path.endswith("from-template"):
        body = {"template": "docs-researcher"}
    path, body = path.format(id=pk), seeds.pin(name, body)

    def send(body, key="one key for all"):
        reply = program.send(path, body, key, method)
        team.settle()
        return reply

    def done():
        """Not counting the reads whose answers are kept nowhere, and which a repeat therefore makes again."""
        changes = Entry.objects.exclude(action__in=["server.read", "server.preview_tried"]).count()
        calls = len(team.ledger.calls) - team.ledger.count("get_order")
        return changes, calls, len(team.provider.requests), Attachment.objects.count()

    assert "idempotency key can have at most" in send(body, "k" * 256).text, name
    first = send(body)
    if first.status_code >= 400:
        return False
    before, second = done(), send(body)
    assert (second.status_code, done()) == (first.status_code, before), name
    if first.content:
        assert second.json().keys() == first.json().keys() and second.json().get("id") == first.json().get("id"), name
    if body:
        field = next(iter(body))
        other = {bool: not body[field], int: 0, dict: {}, list: []}.get(type(body[field]), "deny")
        assert send({**body, field: other}).status_code == 409, name
    elif path == "attachments":
        assert send("Other notes").status_code == 409
    return True
