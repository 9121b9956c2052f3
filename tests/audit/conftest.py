import json

import pytest
from django.db import connection

from chatapp.audit import keys, signatures
from tests.fakes.provider import Say, Tool
from tests.people import LARGE, READS, REFUND, refund

CARD = "4111111111111111"
paid_by_card = Tool("store", "charge", {"card_number": CARD, "memo": f"Card {CARD}, order 77123"})


async def charge(card_number: str, memo: str = "") -> str:
    """Charge a card."""
    return "the-result"


def on_sqlite(words, *, otherwise):
    """SQLite stores a value of any type in any column, so there is more that can be done to it."""
    return words if connection.vendor == "sqlite" else otherwise


def sql(statement, *values):
    """As someone who can write to the database, but has no key."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


def fetch(person, call):
    return person.request("GET", f"calls/{call['id']}/receipt", None)


def receipt(person, call):
    reply = fetch(person, call)
    assert reply.status_code == 200, reply.content
    content = signatures.check(reply.content, keys.receipt_key().public_key())
    assert content == json.loads(reply.content)["receipt"]
    return content


@pytest.fixture
def shop(make_team, ledger):
    """A refund over 500 needs both finance accounts, and there is a tool with a sensitive field."""
    ledger.add_tool(charge)
    return make_team("direct", rules=[READS, LARGE])


@pytest.fixture
def refunded(shop):
    """A refund that ran after an approval, an edit, and an approval of the edit."""
    _, call = shop.propose(refund, Say("Done."))
    shop.finance.approve(call, reason="Photo checked")
    shop.finance_2.approve(call, arguments={**REFUND, "amount": 600})
    shop.finance.approve(call, revision=2)
    shop.settle()
    return call
