"""A database that is put back without `sayso restore`, with the real commands in processes of their own."""

import shutil
import signal
import subprocess

import pytest

from tests.fakes.provider import Use
from tests.people import LARGE, REFUNDS, declaration, eventually, refund, refund_of, states
from tests.services import new_database, program

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


def copy_of(product):
    """Gives the variables that lead to the copy."""
    if url := product.env["DATABASE_URL"]:
        dump = subprocess.run([program("pg_dump"), url], check=True, capture_output=True).stdout
        subprocess.run([program("psql"), other := new_database(url)], input=dump, check=True, capture_output=True)
        return {"DATABASE_URL": other}
    product.process.send_signal(signal.SIGSTOP)  # The database and its journal must be from one moment.
    shutil.copytree(product.data, product.folder / "copy")
    product.process.send_signal(signal.SIGCONT)
    return {"SAYSO_DATA_DIR": str(product.folder / "copy")}


@pytest.mark.parametrize(("database", "mode"), [("sqlite", "hosted"), ("postgresql", "direct")])
def test_calls_that_ran_after_the_copy_was_made_lose_their_votes_in_it(empty, provider, ledger, database, mode):
    product = empty(database)
    product.apply(declaration(provider, ledger, mode, rules=[REFUNDS, LARGE]))
    support, first, second = map(product.start().person, ["support", "finance-1", "finance-2"])
    provider.script(Use(refund), Use(refund_of(5)))
    half_approved, approved = chats = support.ask(), support.ask()
    first.approve(half_approved["calls"][0])
    with ledger.down():
        first.approve(approved["calls"][0])
        assert states(support.wait(approved)) == ["approved"]
        copy = copy_of(product)
    second.approve(half_approved["calls"][0])
    eventually(lambda: [states(support.wait(chat)) for chat in chats] == [["succeeded"]] * 2, seconds=60)
    product.stop()

    product.env |= copy
    product.start()
    calls = [support.look(chat)["calls"][0] for chat in chats]
    assert [(call["state"], call["may_have_run"]) for call in calls] == [("pending", True)] * 2
    assert second.approve(calls[0], revision=calls[0]["revision"]).json()["state"] == "pending"
    assert ledger.count("refund_order") == 2
    assert "on hold" in product.output
    assert "Stop it first" in product.run("restore", "--in-place", check=False).stderr
    assert "Traceback" not in product.output
