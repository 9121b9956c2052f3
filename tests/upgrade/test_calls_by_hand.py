"""Release 0.1.0 made a chat for each call by hand.

`by_hand.zip` is a data folder of that release, made as `make.py` makes one. It has these chats:

- long: a call by hand that ran. Its result was shortened, and is kept whole as a file.
- waiting: a call by hand with one of the two approvals that it needs.
- deleted: gone, and its call by hand stays.
- granted: an ordinary chat, in which `echo` is approved in advance.
"""

import json
import socket
import time

import pytest

from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND, answer, states
from tests.upgrade import elsewhere
from tests.upgrade.make import RELEASES
from tests.upgrade.team import LEDGER_TOKEN
from tests.upgrade.unpack import unpack


@pytest.fixture
def ledger():
    with Ledger(LEDGER_TOKEN) as server:
        yield server


@pytest.mark.slow
@pytest.mark.database
@pytest.mark.timeout(300)
def test_they_open_and_go_on_with_their_files_grants_and_receipts(product, provider, ledger, monkeypatch):
    facts = json.loads((RELEASES / "0.1.0" / "by_hand.json").read_text())
    unpack(RELEASES / "0.1.0" / "by_hand.zip", product)
    an_hour_later = time.time() - facts["at"] - 3600
    monkeypatch.setattr(socket.socket, "connect", elsewhere.move(product, provider, ledger, an_hour_later))
    support, finance = product.start().bearer(facts["token"]), product.person("finance-2")
    chats = facts["chats"]

    [file] = support.look(chats["long"])["calls"][0]["attachments"]
    downloads = [each.request("GET", f"attachments/{file['id']}", None) for each in (support, finance)]
    assert (downloads[0].text, downloads[1].status_code) == ("word " * 30000, 404)

    finance.approve({"id": chats["waiting"]["call"]}).raise_for_status()
    chat = support.wait(chats["waiting"])
    assert (states(chat), chat["state"], provider.requests) == (["succeeded"], "idle", [])
    provider.script(Say("It went through."))
    assert answer(support.say(chat, "Did that work?")) == "It went through."
    assert "Refunded 640.00" in str(provider.contexts[-1])

    echo = Use(Tool("store", "echo", {"text": "second"}))
    provider.store.kept.update(dict.fromkeys(facts["responses"]))
    provider.forget()
    provider.script(echo, Say("Echoed."), echo)
    assert states(support.say(chats["granted"], "Once more")) == ["succeeded", "succeeded"]
    assert states(support.ask(servers=["store"])) == ["pending"]
    assert ledger.calls == [("refund_order", REFUND), ("echo", {"text": "second"})]

    receipts = [support.get(f"calls/{each['call']}/receipt")["receipt"] for each in chats.values()]
    assert [each["outcome"]["state"] for each in receipts] == ["succeeded"] * 4
    assert "The chain is whole" in product.run("audit", "verify", "--head", facts["head"]).stdout
