"""What a card says when a call is held up, has a twin, or is decided under someone's hands."""

from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, ask, assert_same_after_reload, button, card, link, review, toast
from tests.fakes.provider import Say, Tool, Use


def refund_on(order):
    return Tool("store", "refund_order", {"order_id": order, "amount": 12})


def test_a_denial_that_loses_the_race_says_so_although_its_form_is_gone(site, support, finance, browsers):
    browsers.expect_error("409")
    site.provider.script(Use(refund_on(7001)), Say("Refunded."))
    ask(support)
    held = []
    finance.route("**/decision/", lambda route: held.append(route))
    with finance.expect_request("**/decision/"):
        button(finance, "Deny").click()
    other = site.person("finance-2")
    other.approve(other.queue()[0])
    expect(review(finance)).to_have_attribute("data-state", "succeeded")
    held[0].continue_()
    expect(toast(finance)).to_contain_text("Your denial came too late")
    assert site.ledger.count("refund_order") == 1


def test_a_deny_dialog_that_goes_with_its_card_says_so(site, support):
    site.provider.script(Use(Tool("store", "echo", {"text": "too late"})), Say("Echoed."))
    ask(support)
    button(support, "Deny").click()
    support.get_by_label("Reason", exact=True).fill("Not th")
    elsewhere = site.person("support")
    elsewhere.approve(elsewhere.queue()[0])
    expect(toast(support)).to_contain_text("Your denial came too late")


def test_a_card_learns_of_an_identical_call_while_it_is_open(site, support, finance):
    site.provider.script(Use(refund_on(7002)), Use(refund_on(7002)))
    ask(support)
    expect(review(finance)).to_contain_text("7002")
    _, second = site.person("support").ask(), site.person("finance-2").queue()[1]
    expect(card(support)).to_contain_text("An identical call is also waiting")
    site.person("finance-2").approve(second)
    for shown in (card(support), review(finance)):
        expect(shown).to_contain_text("An identical call already ran")
    assert_same_after_reload(support)
    link(review(finance), "See that call").click()
    expect(review(finance)).to_have_attribute("data-call", second["id"])


def test_a_call_waits_for_its_server_and_then_runs(site, support, finance):
    site.provider.script(Use(refund_on(7003)), Say("Refunded."))
    ask(support)
    with site.ledger.down():
        button(finance, APPROVE).click()
        expect(card(support)).to_contain_text("Waiting for its server")
        expect(button(card(support), "Withdraw")).to_be_visible()
        expect(review(finance)).to_contain_text("Sayso will try again")
        expect(button(finance, "Deny")).to_be_visible()
        assert_same_after_reload(support)
    expect(answer(support)).to_have_text("Refunded.", timeout=60_000)
    assert site.ledger.count("refund_order") == 1
