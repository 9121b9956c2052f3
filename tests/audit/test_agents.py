"""An agent's calls in Activity, its exports and receipts."""

import pytest
from django.db import transaction

from chatapp.accounts.tokens import revoke_token
from chatapp.calls.evidence import receipts
from chatapp.calls.models import Call
from chatapp.lib.errors import Conflict
from tests.audit.conftest import receipt
from tests.audit.test_activity import table, tools
from tests.fakes.provider import Say
from tests.gateway.agents import call_as, new_agent
from tests.people import lookup

NAME = "=Nightly <b>job</b>"


@pytest.fixture
def calls(shop):
    """One of each origin, each of another tool."""
    _, in_chat = shop.propose(lookup, Say("Found."))
    [store] = shop.support.get("servers")["items"]
    by_hand = shop.support.post(f"servers/{store['id']}/calls", tool="echo", arguments={"text": "hi"}).json()
    of_agent = call_as(shop, new_agent(name=NAME), "refund_order", order_id=7, amount=640)
    return {"chat": in_chat, "hand": by_hand, "agent": {"id": of_agent.pk}}


def test_activity_finds_calls_by_origin_and_by_agent(shop, calls):
    for query, expected in {
        "origin=chat": ["get_order"],
        "origin=hand": ["echo"],
        "origin=agent": ["refund_order"],
        "agent=%3Dnightly+<b>job</b>": ["refund_order"],
        "agent=nightly": [],
        "q=nightly": ["refund_order"],
        "q=agent": ["refund_order"],
    }.items():
        assert tools(shop.support, query) == tools(shop.admin, query) == expected, query
        assert [row["tool"] for row in table(shop.browser("support").get(f"/activity/export/?{query}"))] == expected
    assert tools(shop.outsider, "origin=agent") == []
    assert shop.support.request("GET", "activity?origin=robot", None).status_code == 422


def test_exports_end_in_the_origin_and_a_name_that_starts_no_formula(shop, calls):
    rows = table(shop.browser("support").get("/activity/export/"))
    assert list(rows[0])[-3:] == ["finished_at", "origin", "agent"]
    assert [(row["origin"], row["agent"]) for row in rows] == [("agent", f"'{NAME}"), ("hand", ""), ("chat", "")]


def test_pages_name_the_agent_as_text_and_speak_of_no_chat_or_model(shop, calls):
    pk, browser = calls["agent"]["id"], shop.browser("finance-1")
    for path in ("/activity/", f"/activity/{pk}/", Call.objects.get(pk=pk).get_absolute_url()):
        page = browser.get(path).text.partition("<main")[2].partition("</main>")[0]
        assert "agent “<bdi>=Nightly &lt;b&gt;job&lt;/b&gt;</bdi>”" in page and NAME not in page
        assert not any(words in page.lower() for words in ("the model", "the chat", "this chat")), path


def test_a_receipt_names_the_agent_also_once_it_is_revoked(shop, calls):
    agent = Call.objects.get(pk=calls["agent"]["id"]).run.agent
    named = {"id": agent.pk, "name": NAME}
    revoke_token(agent, None)
    shop.settle()
    said = [receipt(shop.support, call) for call in calls.values()]
    assert [(each["origin"], each["agent"]) for each in said] == [("chat", None), ("hand", None), ("agent", named)]


def test_a_call_whose_agent_was_altered_has_no_receipt(shop, calls):
    for origin, change in [
        ("agent", {"agent_name": "Trusted"}),
        ("agent", {"agent_id": 9999}),
        ("agent", {"agent_id": None}),
        ("agent", {"agent_id": None, "agent_name": ""}),
        ("chat", {"agent_id": 1}),
        ("chat", {"agent_id": 0}),
        ("hand", {"agent_name": "Trusted"}),
    ]:
        with transaction.atomic():
            Call.objects.filter(pk=calls[origin]["id"]).update(**change)
            with pytest.raises(Conflict, match="about this call's request"):
                receipts.issue(calls[origin]["id"])
            transaction.set_rollback(True)
