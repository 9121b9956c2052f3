"""Adopting a template. Each address is changed to a server on loopback."""

import pytest

from chatapp.chats.assistants.templates import TEMPLATES
from chatapp.chats.models import Assistant
from chatapp.servers.models import Server
from tests.assistants.test_assistants import chat_with
from tests.fakes.provider import Say, Tool, Use
from tests.people import states

SEARCH = Tool("docs", "search_tiktoken_documentation", {"query": "encode"})


@pytest.fixture
def adopt(direct):
    direct.declare(users=[{"username": "support", "private_addresses": True}])

    def post(template, person=direct.support, allow_reads=True, **addresses):
        assert addresses.keys() == {slot.label for slot in TEMPLATES[template].slots}, "It would use a public address"
        return person.post("assistants/from-template", template=template, addresses=addresses, allow_reads=allow_reads)

    return post


def own_rules(person):
    return {(rule["tool"], rule["effect"]) for rule in person.get("rules")["items"] if rule["personal"]}


def test_looking_at_the_templates_makes_nothing(direct):
    browser = direct.browser("support")
    for key, template in TEMPLATES.items():
        assert template.name in browser.get(f"/assistants/templates/{key}/").text
    assert (Server.objects.exclude(owner=None).count(), Assistant.objects.count()) == (0, 0)


def test_no_approval_is_an_ordinary_rule_that_an_admin_s_rule_beats(direct, adopt, docs):
    made = adopt("docs-researcher", docs=docs.url).json()
    assert made["servers"] == {"docs": ["fetch_tiktoken_documentation", "search_tiktoken_documentation"]}
    assert own_rules(direct.support) == {(name, "allow") for name in made["servers"]["docs"]}

    direct.provider.script(Use(SEARCH), Say("Found."), Use(SEARCH))
    assert states(chat_with(direct.support, f"assistants/{made['id']}")) == ["succeeded"]
    direct.declare(rules=[{"name": "Searches", "tool": "search_*", "effect": "ask", "reviewers": "Finance"}])
    assert (states(chat_with(direct.support, f"assistants/{made['id']}")), len(docs.calls)) == (["pending"], 1)


def test_templates_share_a_server_and_the_cart_always_asks(direct, adopt, shop):
    adopt("pricing-analyst", shop=shop.origin, allow_reads=False)
    assert own_rules(direct.support) == set()
    for _ in range(2):
        made = adopt("shopping-assistant", shop=f" {shop.origin}/ ", docs="").json()
    assert (len(made["servers"]["shop"]), Server.objects.exclude(owner=None).get().url) == (5, shop.url)
    assert {tool for tool, effect in own_rules(direct.support) if effect == "ask"} == {"get_cart", "update_cart"}
    assert direct.support.get("rules")["count"] == 2 + 5


def test_a_server_that_does_not_fit_is_explained_and_leaves_nothing_behind(direct, adopt, shop):
    for reply, message in [
        (adopt("shopping-assistant", shop=shop.url, docs=shop.url), "docs: It has none of the tools"),
        (adopt("shopping-assistant", shop=shop.url, docs=direct.ledger.url), "add it under Servers first"),
        (adopt("pricing-analyst", shop=""), "shop: Give its address"),
        (adopt("pricing-analyst", direct.outsider, shop=shop.url), "private"),
    ]:
        assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.content
    assert (Server.objects.exclude(owner=None).count(), Assistant.objects.count()) == (0, 0)
