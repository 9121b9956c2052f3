"""What each release stored must open and resume. If this fails, mend the code or add a migration: never the data."""

import json
import socket
import time

import httpx
import pytest

from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say
from tests.people import PASSWORD, REFUND, answer, states
from tests.upgrade import elsewhere
from tests.upgrade.make import LEDGER_TOKEN, NOTE, RELEASES, SERVERS, operations
from tests.upgrade.unpack import unpack

pytestmark = [pytest.mark.slow, pytest.mark.database, pytest.mark.timeout(300)]


@pytest.fixture(params=sorted(folder.name for folder in RELEASES.glob("[0-9]*")))
def release(request):
    return RELEASES / request.param


@pytest.fixture
def facts(release, provider):
    kept = json.loads((release / "facts.json").read_text())
    provider.store.kept.update(kept["responses"])
    return kept


@pytest.fixture
def ledger():
    with Ledger(LEDGER_TOKEN) as server:
        yield server


def test_its_data_folder_opens_and_its_waiting_calls_resume(release, facts, product, provider, ledger, monkeypatch):
    unpack(release / "data.zip", product)
    an_hour_later = time.time() - facts["at"] - 3600
    monkeypatch.setattr(socket.socket, "connect", elsewhere.move(product, provider, ledger, an_hour_later))
    support = product.start().bearer(facts["token"])
    check_nothing_is_lost(product, support, facts)

    first, second = product.person("finance-1"), product.person("finance-2")
    assert first.approve(facts["chats"]["direct"]["calls"][0]).status_code == 409  # that vote still stands
    check_each_runs_once([second], support, facts, provider, ledger)
    check_the_finished_chat_goes_on(support, facts, provider)
    check_the_evidence(product, support, facts)
    assert set(facts["operations"]) <= set(operations(support))


def test_its_backup_restores_and_its_waiting_calls_ask_again(release, facts, product, provider, ledger, monkeypatch):
    product.run("restore", release / "backup.tar.gz")
    monkeypatch.setattr(socket.socket, "connect", elsewhere.move(product, provider, ledger))
    support = product.start().bearer(facts["token"])
    check_nothing_is_lost(product, support, facts)
    check_each_runs_once([product.person("finance-1"), product.person("finance-2")], support, facts, provider, ledger)
    check_the_evidence(product, support, facts)


def essence(chat):
    """Later versions may add fields."""
    messages = [(message["role"], message["text"]) for message in chat["messages"]]
    calls = [
        [call[name] for name in ("id", "server", "tool", "arguments", "state", "result")] for call in chat["calls"]
    ]
    return chat["title"], chat["state"], messages, calls


def check_nothing_is_lost(product, support, facts):
    chats = facts["chats"]
    assert [essence(support.look(chat)) for chat in chats.values()] == [essence(chat) for chat in chats.values()]
    [note] = chats["finished"]["messages"][0]["attachments"]
    assert support.request("GET", f"attachments/{note['id']}", None).content == NOTE
    assert [chat["id"] for chat in support.get("conversations?q=totals")["items"]] == [chats["finished"]["id"]]
    with httpx.Client(base_url=product.url, trust_env=False, timeout=60) as browser:
        browser.get("/accounts/login/")
        form = {"username": "support", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["sayso_csrf"]}
        assert browser.post("/accounts/login/", data=form).status_code == 302
        pages = {name: browser.get(f"/chats/{chat['id']}/").text for name, chat in chats.items()}
    assert "It totals 640.00." in pages["finished"]
    assert all("refund_order" in pages[mode] for mode in SERVERS)


def check_each_runs_once(reviewers, support, facts, provider, ledger):
    for ran_before, mode in enumerate(SERVERS):
        provider.script(Say("Refunded."))
        [call] = support.look(facts["chats"][mode])["calls"]
        for reviewer in reviewers:
            assert len(ledger.calls) == ran_before
            reviewer.approve(call, revision=call["revision"]).raise_for_status()
        chat = support.wait(facts["chats"][mode])
        assert (states(chat), answer(chat), chat["error"]) == (["succeeded"], "Refunded.", None)
    assert ledger.calls == [("refund_order", REFUND)] * 2


def check_the_finished_chat_goes_on(support, facts, provider):
    """From the stored items, since a provider does not keep responses for ever."""
    provider.forget()
    provider.script(Say("It still does."))
    assert answer(support.say(facts["chats"]["finished"], "Does it still?")) == "It still does."
    assert "arrived damaged" in str(provider.contexts[-1])
    assert "Order 1042 totals 640.00" in str(provider.contexts[-1])


def check_the_evidence(product, support, facts):
    assert "The chain is whole" in product.run("audit", "verify", "--head", facts["head"]).stdout
    calls = [chat["calls"][0]["id"] for chat in facts["chats"].values()]
    assert [support.get(f"calls/{pk}/receipt")["receipt"]["outcome"]["state"] for pk in calls] == ["succeeded"] * 3
    (receipt := product.folder / "receipt.json").write_text(facts["receipt"])
    (key := product.folder / "sayso.pem").write_text(support.request("GET", "activity/key", None).text)
    assert f"{calls[0]} (succeeded)" in product.run("audit", "check", receipt, "--key", key).stdout
