"""Calls that release 0.1.0 stored, and that later releases treat differently.

`changed.zip` is a data folder of that release, made as `make.py` makes one. Its loopback server under `auto` was taken
for a public one. Each chat has one call that needs two approvals from Finance:

- auto: hosted, at a server with a token. It has one approval.
- undeclared: with an argument that the tool does not take. It has one approval.
- edited: by its requester. It ran, and one of its two approvers was then deleted.
"""

import json
import socket
import time

import pytest

from tests.fakes.ledger import Ledger
from tests.fakes.provider import Say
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
@pytest.mark.timeout(300)
def test_they_end_rightly_and_their_evidence_holds(product, provider, ledger, monkeypatch):
    facts = json.loads((RELEASES / "0.1.0" / "changed.json").read_text())
    provider.store.kept.update(facts["responses"])
    unpack(RELEASES / "0.1.0" / "changed.zip", product)
    an_hour_later = time.time() - facts["at"] - 3600
    monkeypatch.setattr(socket.socket, "connect", elsewhere.move(product, provider, ledger, an_hour_later))
    support, finance = product.start().bearer(facts["token"]), product.person("finance-2")
    chats = facts["chats"]

    def receipt(name):
        return support.get(f"calls/{chats[name]['call']}/receipt")["receipt"]

    assert [vote["counted"] for vote in receipt("auto")["decisions"]] == [True]
    provider.script(Say("Refunded."))
    finance.approve({"id": chats["auto"]["call"]}).raise_for_status()
    chat = support.wait(chats["auto"])
    assert (states(chat), answer(chat), receipt("auto")["mode"]) == (["succeeded"], "Refunded.", "direct")
    assert "Refunded 640.00 on order 1042" in str(provider.contexts[-1])
    assert LEDGER_TOKEN not in str(provider.requests)

    assert finance.approve({"id": chats["undeclared"]["call"]}).status_code == 409
    assert states(support.wait(chats["undeclared"])) == ["blocked"]
    assert "dry_run" in receipt("undeclared")["outcome"]["note"]
    assert ledger.calls == [("refund_order", REFUND)]

    counted = [(vote["by"]["name"], vote["counted"]) for vote in receipt("edited")["decisions"]]
    assert counted == [("support", False), ("finance-1", True), ("finance-3", True)]
    assert "The chain is whole" in product.run("audit", "verify", "--head", facts["head"]).stdout
