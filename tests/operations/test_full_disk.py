"""A limit on the size of files stands in for a full disk: the process's writes fail, and its reads work."""

import asyncio
import errno
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import httpx
import pytest
from django.db import OperationalError, connection
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit import chain
from chatapp.chats.models import Turn
from chatapp.jobs import registry
from tests.fakes.provider import Gate, Say, Use
from tests.people import answer, declaration, eventually, refund, states
from tests.product import MANAGE


@contextmanager
def full_disk(product, room=0):
    resource.prlimit(product.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.prlimit(product.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def is_refused(reply):
    return reply.status_code == 507 and "disk is full" in reply.json()["detail"]


def test_the_databases_own_error_is_recognised(direct):
    chat = direct.support.post("conversations").json()
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}

    def send():
        path, client = f"/api/v1/conversations/{chat['id']}/messages", Client(raise_request_exception=False)
        return client.post(path, {"text": "long " * 39_000}, "application/json", headers=headers)

    fill, free = {
        "sqlite": (["VACUUM", "PRAGMA max_page_count = 1"], "PRAGMA max_page_count = 1000000"),
        "postgresql": (
            [
                "CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql",
                "CREATE TRIGGER no_room BEFORE INSERT ON audit_entry EXECUTE FUNCTION no_room()",
            ],
            "DROP FUNCTION no_room CASCADE",
        ),
    }[connection.vendor]
    for statement in fill:
        connection.cursor().execute(statement)
    try:
        assert is_refused(send()) and not Turn.objects.exists()
    finally:
        connection.cursor().execute(free)
    assert send().status_code == 202
    direct.settle()
    chain.verify()


def test_a_token_can_read_although_its_first_use_of_the_day_cannot_be_noted(direct):
    def no_room(execute, sql, *rest):
        if sql.startswith("UPDATE"):
            raise OperationalError from OSError(errno.ENOSPC, "No space left on device")
        return execute(sql, *rest)

    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}
    with connection.execute_wrapper(no_room):
        assert Client(raise_request_exception=False).get("/api/v1/approvals", headers=headers).status_code == 200


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_nothing_is_lost_or_sent_unrecorded_and_it_goes_on_when_there_is_room(product, provider, ledger):
    product.env["DATABASE_URL"] = ""  # the limit would not reach PostgreSQL
    product.apply(declaration(provider, ledger))
    support, finance = product.start().person("support"), product.person("finance-1")
    headers = product.authorization("support")

    def upload(size):
        files = {"file": ("notes.txt", b"a" * size)}
        return httpx.post(f"{product.url}/api/v1/attachments", files=files, headers=headers, timeout=30)

    gate = Gate(1)
    provider.script(Use(refund), Say("It is refunded now.", hold=gate))
    chat = support.ask()
    with full_disk(product):
        assert is_refused(finance.approve(chat["calls"][0]))
        assert is_refused(support.post("conversations"))
        assert [is_refused(upload(size)) for size in (10, 500_000, 5_000_000)] == [True] * 3
        assert (states(support.look(chat)), ledger.calls) == (["pending"], [])

    held = ledger.hold_next()
    assert finance.approve(chat["calls"][0]).status_code == 200
    assert held.reached.wait(30)
    with full_disk(product):
        held.release()
        time.sleep(2)  # for the result to meet the full disk
        assert states(support.look(chat)) == ["running"]
    assert gate.reached.wait(30)
    with full_disk(product):
        gate.release()
        time.sleep(2)
    chat = support.wait(chat)
    assert (states(chat), answer(chat), chat["error"], len(ledger.calls)) == (
        ["succeeded"],
        "It is refunded now.",
        None,
        1,
    )

    with full_disk(product, room=50_000):  # the file fits, and its row does not
        assert is_refused(upload(1000))
    assert not list(product.data.glob("files/*/*"))
    assert upload(5_000_000).status_code == 201

    command = ["prlimit", "--fsize=0", sys.executable, MANAGE, "token", "support"]
    refused = subprocess.run(command, env=product.env, capture_output=True, text=True)
    assert refused.returncode == 1 and refused.stderr.startswith("sayso: The disk is full"), refused.stderr
    product.stop()
    with closing(sqlite3.connect(product.data / "sayso.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert "The chain is whole" in product.run("audit", "verify").stdout


def test_the_part_of_a_file_that_fitted_is_removed(direct, settings, tmp_path):
    from chatapp.chats import attachments
    from chatapp.lib.files import File

    settings.MEDIA_ROOT = tmp_path
    owner, file = User.objects.get(username="support"), File.of("notes.txt", "", b"a" * 3_000_000)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, before[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            attachments.add_drafts(owner, [file])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.glob("*/*"))


def test_a_call_whose_claim_cannot_be_saved_is_not_sent(direct, monkeypatch):
    from chatapp.calls.sending import direct as sending

    claim = sending._claim

    def without_room(*arguments):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
        try:
            return claim(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    if connection.vendor != "sqlite":
        without_room = _postgresql_is_full
    is_waiting, has_room = threading.Event(), threading.Event()

    async def pause(seconds):
        is_waiting.set()
        await asyncio.to_thread(has_room.wait, 30)

    monkeypatch.setattr(registry, "_pause", pause)
    chat, call = direct.propose(refund)
    with monkeypatch.context() as patch:
        patch.setattr(sending, "_claim", without_room)
        direct.finance.approve(call)
        assert is_waiting.wait(30)
    assert (states(direct.support.look(chat)), direct.ledger.calls) == (["approved"], [])
    has_room.set()
    eventually(lambda: states(direct.support.wait(chat)) == ["succeeded"])
    assert len(direct.ledger.calls) == 1


def _postgresql_is_full(*_):
    connection.cursor().execute("DO 'BEGIN RAISE disk_full; END'")
