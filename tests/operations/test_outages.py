"""PostgreSQL goes away for a while, under the real server."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.db import IntegrityError, OperationalError, connection
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.lib import disk
from tests.fakes.provider import Gate, Say, Use
from tests.people import answer, declaration, eventually, refund, states
from tests.product import Product
from tests.services import PostgreSQL, Redis

AWAY = "database is locked"  # SQLite's words. On PostgreSQL it is enough that the error has no code.


def test_a_request_is_told_that_the_database_is_away(direct):
    def away(*_):
        raise OperationalError(AWAY)

    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}
    with connection.execute_wrapper(away):
        reply = Client(raise_request_exception=False).get("/api/v1/approvals", headers=headers)
    assert (reply.status_code, reply["Retry-After"], "its database" in reply.json()["detail"]) == (503, "5", True)


def test_storing_outlasts_an_outage_but_not_a_fault(direct, monkeypatch):
    errors = [IntegrityError(), *[OperationalError(AWAY)] * 300]

    def store():
        raise errors.pop()

    monkeypatch.setattr(disk, "OUTAGE_PAUSE", 0)
    with pytest.raises(IntegrityError):
        direct.run(disk.when_there_is_room(store))


@pytest.fixture
def postgresql():
    with PostgreSQL(durable=True) as server:
        yield server


@pytest.mark.slow
@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    ("mode", "has_worker", "seconds"), [("direct", False, 8), ("hosted", False, 35), ("direct", True, 65)]
)
def test_what_arrives_meanwhile_is_stored(postgresql, tmp_path, provider, ledger, mode, has_worker, seconds):
    with ExitStack() as stack:
        variables = {"DATABASE_URL": postgresql.url(), "SAYSO_DATA_DIR": str(tmp_path / "data")}
        if has_worker:
            variables["REDIS_URL"] = stack.enter_context(Redis()).url
        for command in ["serve", "worker"][: 1 + has_worker]:
            (tmp_path / command).mkdir()
            process = stack.enter_context(Product(tmp_path / command))
            process.env |= variables
            process.start(command)
            if command == "serve":
                product = process
        product.apply(declaration(provider, ledger, mode))
        support, finance = product.person("support"), product.person("finance-1")
        speaking, refunding = Gate(1), ledger.hold_next()
        provider.script(Use(refund), Say("A whole answer.", hold=speaking))
        paying = support.ask()
        talking = support.start("Hello", servers=[])
        assert speaking.reached.wait(60)
        assert finance.approve(paying["calls"][0]).status_code == 200
        assert refunding.reached.wait(60)

        postgresql.stop()
        speaking.release()
        refunding.release()
        time.sleep(seconds - 8)
        with ThreadPoolExecutor() as clients:
            waiting = clients.submit(support.post, "conversations")
            time.sleep(8)
            postgresql.start()
            assert waiting.result().status_code == 201

        eventually(lambda: {support.look(chat)["state"] for chat in (paying, talking)} == {"idle"}, seconds=90)
        paying, talking = support.look(paying), support.look(talking)
        assert (states(paying), ledger.count("refund_order"), paying["error"]) == (["succeeded"], 1, None)
        assert "Refunded 640.00" in paying["calls"][0]["result"]
        assert (answer(talking), talking["error"]) == ("A whole answer.", None)
