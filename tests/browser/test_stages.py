"""A call walks from the manager to two people in Finance, and every open page follows."""

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import APPROVE, answer, ask, assert_same_after_reload, card, review, waiting_count
from tests.browser.site import Site
from tests.calls.stages import PEOPLE, staged
from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Use
from tests.people import declaration, refund
from tests.product import Product


@pytest.fixture
def company(tmp_path):
    with FakeProvider() as provider, Ledger() as ledger, Product(tmp_path) as product:
        declared = declaration(provider, ledger, rules=[staged()])
        declared["users"][0] |= PEOPLE[0]
        declared["users"] += PEOPLE[1:]
        product.apply(declared)
        yield Site(product.start(), provider, ledger)


def current_stage(within):
    return within.get_by_role("list", name="Stages of Large refunds").locator("[aria-current=step]")


def approve(page):
    review(page).get_by_role("button", name=APPROVE).click()


def test_three_people_approve_in_order(company, browsers):
    company.provider.script(Use(refund), Say("It is refunded."))
    support = browsers.signed_in(company, "support")
    lead, first, second = (
        browsers.signed_in(company, name, "/approvals/") for name in ("support-lead", "finance-1", "finance-2")
    )
    ask(support)
    expect(card(support)).to_contain_text("Waiting for support-lead")
    for place in (card(support), review(lead)):
        expect(current_stage(place)).to_contain_text("Manager: support-lead")
        expect(current_stage(place)).to_contain_text("Escalates to Leads in")
    expect(review(first)).to_have_count(0)
    assert_accessible(support)
    assert_accessible(lead)

    approve(lead)
    expect(waiting_count(lead)).to_be_hidden()
    for place in (card(support), review(first), review(second)):
        expect(current_stage(place)).to_contain_text("2 from Finance")
        expect(place).to_contain_text("Approved by support-lead.")

    approve(first)
    expect(current_stage(card(support))).to_contain_text("Approved by finance-1.")
    expect(review(second).get_by_role("button", name="Approve and run")).to_be_visible()
    assert_same_after_reload(support)
    assert company.ledger.calls == []

    approve(second)
    expect(answer(support)).to_have_text("It is refunded.")
    assert company.ledger.count("refund_order") == 1
