"""What each release stored must open and resume. If this fails, mend the code or add a migration: never the data."""

import json
import socket
import time

import pytest

from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say
from tests.people import REFUND, answer, eventually, states
from tests.upgrade import elsewhere, team
from tests.upgrade.make import NOTE, QUESTION, RELEASES, REPLY, WAITING, operations
from tests.upgrade.team import LEDGER_TOKEN, SERVERS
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
    if desk := facts.get("desk"):  # Release 0.1.0 had none of this.
        lead = product.bearer(desk["tokens"]["support-lead"])
        assert [each.approve({"id": desk["calls"]["staged"]}).status_code for each in (lead, first)] == [409, 409]
        check_the_desks_calls_run_once(product, desk, ["finance-2"], provider, ledger)
        check_agents_go_on(product, desk, ledger)
    check_the_evidence(product, support, facts)
    assert set(facts["operations"]) <= set(operations(support))


def test_its_backup_restores_and_its_waiting_calls_ask_again(release, facts, product, provider, ledger, monkeypatch):
    product.run("restore", release / "backup.tar.gz")
    monkeypatch.setattr(socket.socket, "connect", elsewhere.move(product, provider, ledger))
    support = product.start().bearer(facts["token"])
    check_nothing_is_lost(product, support, facts)
    check_each_runs_once([product.person("finance-1"), product.person("finance-2")], support, facts, provider, ledger)
    if desk := facts.get("desk"):
        check_the_desks_calls_run_once(product, desk, ["support-lead", "finance-1", "finance-2"], provider, ledger)
    check_the_evidence(product, support, facts)


def essence(chat):
    """Later versions may add fields."""
    messages = [(message["role"], message["text"]) for message in chat["messages"]]
    calls = [
        [call[name] for name in ("id", "server", "tool", "arguments", "state", "result")] for call in chat["calls"]
    ]
    return chat["title"], chat["state"], messages, calls


def refunds(ledger):
    return [arguments for tool, arguments in ledger.calls if tool == "refund_order"]


def check_nothing_is_lost(product, support, facts):
    chats = facts["chats"]
    assert [essence(support.look(chat)) for chat in chats.values()] == [essence(chat) for chat in chats.values()]
    [note] = chats["finished"]["messages"][0]["attachments"]
    assert support.request("GET", f"attachments/{note['id']}", None).content == NOTE
    assert [chat["id"] for chat in support.get("conversations?q=totals")["items"]] == [chats["finished"]["id"]]
    with team.signed_in(product, "support") as browser:
        pages = {name: browser.get(f"/chats/{chat['id']}/").text for name, chat in chats.items()}
    assert "It totals 640.00." in pages["finished"]
    assert all("refund_order" in pages[mode] for mode in SERVERS)


def check_each_runs_once(reviewers, support, facts, provider, ledger):
    for ran_before, mode in enumerate(SERVERS):
        provider.script(Say("Refunded."))
        [call] = support.look(facts["chats"][mode])["calls"]
        for reviewer in reviewers:
            assert len(refunds(ledger)) == ran_before
            reviewer.approve(call, revision=call["revision"]).raise_for_status()
        chat = support.wait(facts["chats"][mode])
        assert (states(chat), answer(chat), chat["error"]) == (["succeeded"], "Refunded.", None)
    assert refunds(ledger) == [REFUND] * 2


def check_the_finished_chat_goes_on(support, facts, provider):
    """From the stored items, since a provider does not keep responses for ever."""
    provider.forget()
    provider.script(Say("It still does."))
    assert answer(support.say(facts["chats"]["finished"], "Does it still?")) == "It still does."
    assert "arrived damaged" in str(provider.contexts[-1])
    assert "Order 1042 totals 640.00" in str(provider.contexts[-1])


def check_the_desks_calls_run_once(product, desk, missing_from_the_stages, provider, ledger):
    people = {name: product.bearer(token) for name, token in desk["tokens"].items()}
    comments = people["finance-1"].get(f"calls/{desk['calls']['agent']}")["comments"]
    assert [(each["text"], each["by_agent"]) for each in comments] == [(QUESTION, False), (REPLY, True)]

    ledger.calls.clear()
    for kind, pk in desk["calls"].items():
        for name in missing_from_the_stages if kind == "staged" else ["finance-1"]:
            call = team.with_preview(people[name], pk)
            assert f"Order {WAITING[kind]['order_id']} totals" in call["preview"]["text"]
            assert WAITING[kind] not in refunds(ledger)
            people[name].approve(call, revision=call["revision"]).raise_for_status()
        requester = people["other-lead" if kind == "service" else "support"]
        eventually(lambda: requester.get(f"calls/{pk}")["state"] == "succeeded")  # noqa: B023
        assert people["auditor"].get(f"calls/{pk}/receipt")["receipt"]["preview"]
    assert refunds(ledger) == [WAITING[kind] for kind in desk["calls"]]
    assert people["auditor"].post("conversations").status_code == 403

    provider.forget()
    provider.script(Say("It went through."))
    assert answer(people["support"].say({"id": desk["chat"]}, "Did that work?")) == "It went through."
    assert "Refunded 80.00 on order 2005" in str(provider.contexts[-1])


def check_agents_go_on(product, desk, ledger):
    """A retry finds its call, and the total has forgotten nothing."""
    ledger.calls.clear()
    with team.signed_in(product, "support") as http:
        client_id, refresh_token = desk["oauth"]["client_id"], desk["oauth"]["refresh_token"]
        renewed = team.oauth_secrets(http, client_id, grant_type="refresh_token", refresh_token=refresh_token)
        for kind, secret in (desk["agents"] | {"oauth": renewed["access_token"]}).items():
            retry = team.call_tool(http, secret, "desk__refund_order", WAITING[kind], key=kind)
            assert (retry["id"], retry["state"]) == (desk["calls"][kind], "succeeded")
            assert f"on order {WAITING[kind]['order_id']}" in retry["text"]
        last = [team.small_refund(http, desk["agents"]["agent"], number) for number in (team.CAP, team.CAP + 1)]
    assert [call["state"] for call in last] == ["succeeded", "blocked"]
    assert refunds(ledger) == [{"order_id": team.CAPPED_ORDER, "amount": 1}]


def check_the_evidence(product, support, facts):
    assert "The chain is whole" in product.run("audit", "verify", "--head", facts["head"]).stdout
    calls = [chat["calls"][0]["id"] for chat in facts["chats"].values()]
    assert [support.get(f"calls/{pk}/receipt")["receipt"]["outcome"]["state"] for pk in calls] == ["succeeded"] * 3
    (receipt := product.folder / "receipt.json").write_text(facts["receipt"])
    (key := product.folder / "sayso.pem").write_text(support.request("GET", "activity/key", None).text)
    assert f"{calls[0]} (succeeded)" in product.run("audit", "check", receipt, "--key", key).stdout
    if desk := facts.get("desk"):
        receipt.write_text(desk["receipt"])
        assert "(succeeded)" in product.run("audit", "check", receipt, "--key", key).stdout
