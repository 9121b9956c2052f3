"""A choice that is undone in the rule editor loses nothing."""

from operator import itemgetter

import pytest
from playwright.sync_api import expect

from tests.browser.pages import button, link
from tests.fakes.provider import Tool, Use


@pytest.fixture
def stored(site):
    """Makes a rule of the test's own, and gives what is stored of it."""
    admin = site.person("admin")
    rule = admin.post("rules", name="Echoes", server="store", tool="echo", effect="ask", reviewers="Finance").json()
    path = f"rules/{rule['id']}"
    yield lambda: itemgetter("effect", "reviewers", "approvals", "require_note")(admin.get(path))
    admin.request("DELETE", path, None)


def test_reviewers_come_back_when_the_effect_returns_to_ask(site, stored, page_for):
    admin = page_for("admin", "/rules/")
    link(admin, "Edit Echoes").click()
    admin.get_by_label("Approvals needed").fill("2")
    admin.get_by_label("Each approval needs a note").check()
    admin.get_by_label("Reviewers").select_option(label="The requester")
    expect(admin.locator("#rule-preview")).to_contain_text("the say-so of the person who asked")
    admin.get_by_label("Reviewers").select_option(label="Finance")
    admin.get_by_label("Effect").select_option("deny")
    expect(admin.locator("#rule-preview")).to_contain_text("is denied")
    expect(admin.get_by_label("Approvals needed")).to_be_hidden()
    admin.get_by_label("Effect").select_option("ask")
    button(admin, "Save rule").click()
    expect(link(admin, "Edit Echoes")).to_be_visible()
    assert stored() == ("ask", "Finance", 2, True)
    site.provider.script(Use(Tool("store", "echo", {"text": "a"})))
    support = site.person("support")
    echoes = site.ledger.count("echo")
    assert (support.approve(support.ask()["calls"][0]).status_code, site.ledger.count("echo")) == (403, echoes)

    link(admin, "Edit Echoes").click()
    admin.get_by_label("Approvals needed").fill("")
    admin.get_by_label("Effect").select_option("deny")
    button(admin, "Save rule").click()
    expect(link(admin, "Edit Echoes")).to_be_visible()
    assert stored() == ("deny", None, 1, False)
