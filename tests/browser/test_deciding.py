"""Edits, grants, notes, filters and keys."""

from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    PHONE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    in_both_modes,
    line,
    link,
    review,
    send,
    toast,
    until_live,
    visit,
)
from tests.fakes.provider import Say, Tool, Use
from tests.people import refund

echo = Tool("store", "echo", {"text": "hello"})
payout = Tool("store", "pay_out", {"amount": 900})


def test_an_edit_is_checked_keeps_what_was_typed_and_needs_the_other_reviewer_again(site, support, finance, page_for):
    site.provider.script(Use(payout), Say("Paid less."))
    ask(support)
    button(finance, APPROVE).click()
    second = page_for("finance-2", "/approvals/", **PHONE)
    second.locator(".queue-row").click()
    button(until_live(second), "Edit").click()
    second.get_by_label("Amount").fill("1,500")
    second.get_by_role("dialog").get_by_label("Note").fill("As invoiced")
    button(second, "Save and approve").click()
    expect(second.get_by_role("dialog")).to_contain_text("could mean 1500 or 1.5.")
    second.get_by_label("Amount").fill("$450.50")
    button(second, "Save and approve").click()

    expect(card(support)).to_contain_text("Edited: it was 900")
    expect(review(finance)).to_contain_text("finance-2 edited and approved “As invoiced”")
    assert site.ledger.calls == []
    assert_same_after_reload(finance)
    button(finance, "Approve and run").click()
    expect(answer(support)).to_have_text("Paid less.")
    assert site.ledger.calls == [("pay_out", {"amount": 450.5})]


def test_a_click_does_not_approve_an_edit_that_has_only_just_arrived(site, support, finance):
    site.provider.script(Use(payout))
    ask(support)
    expect(review(finance)).to_contain_text("900")
    finance.clock.set_fixed_time(finance.evaluate("Date.now()") / 1000)
    other = site.person("finance-2")
    other.approve(other.queue()[0], arguments={"amount": 9000})
    expect(review(finance)).to_contain_text("9000")
    button(finance, APPROVE).click()
    expect(toast(finance)).to_contain_text("just edited")
    assert len(site.person("finance-1").queue()) == 1


@in_both_modes
def test_a_change_is_an_edit_in_direct_mode_and_a_denial_with_instructions_in_hosted(site, support, finance):
    site.provider.script(Use(refund), Say("Understood."))
    ask(support)
    expect(review(finance)).to_be_visible()
    if site.person("finance-1").queue()[0]["mode"] == "hosted":
        button(finance, "Change").click()
        finance.get_by_label("What should change?").fill("Refund half")
        button(finance, "Deny with instructions").click()
        told, sent = "Refund half", []
    else:
        button(finance, "Edit").click()
        finance.get_by_label("Reason (optional)").fill("Half")
        button(finance, "Save and approve").click()
        told, sent = "A person changed", [("refund_order", {"order_id": 1042, "amount": 640, "reason": "Half"})]
    expect(answer(support)).to_have_text("Understood.")
    assert (told in site.told(), site.ledger.calls) == (True, sent)


def test_a_grant_is_given_on_the_card_listed_and_revoked(site, support):
    site.provider.script(Use(echo), Use(echo), Say("Twice."), Use(echo))
    ask(support)
    button(support, "Stop asking").click()
    button(support, "Approve for this chat").click()
    expect(answer(support)).to_have_text("Twice.")
    expect(line(support).last).to_contain_text("approved in advance")
    chat = support.url
    button(visit(support, "/rules/"), "Revoke").click()
    expect(toast(support)).to_have_text("You will be asked again.")
    send(visit(support, chat), "Again")
    expect(card(support)).to_contain_text("Needs your say-so")
    assert site.ledger.count("echo") == 2


def test_the_queue_is_filtered_and_worked_with_keys(site, page_for):
    site.provider.script(Use(refund, payout, Tool("store", "refund_order", {"order_id": 7, "amount": 5})))
    site.person("support").ask()
    finance = page_for("finance-1", "/approvals/")
    finance.keyboard.press("f")
    finance.get_by_label("Tool", exact=True).select_option("refund_order")
    button(finance, "Show").click()
    expect(finance.locator(".queue-row")).to_have_count(2)
    until_live(finance).keyboard.press("j")
    expect(review(finance).locator("dd")).to_have_text(["7", "5"])
    until_live(finance).keyboard.press("n")
    finance.keyboard.type("a bad day")
    finance.keyboard.press("Enter")
    finance.keyboard.press("Escape")
    finance.keyboard.press("d")
    expect(review(finance)).to_contain_text("Denied by finance-1. “a bad day”")
    link(finance, "Back to the first call").click()
    expect(review(finance).locator("dd")).to_have_text(["1042", "640"])
    until_live(finance).keyboard.press("a")
    expect(review(finance)).to_have_attribute("data-state", "succeeded")
    expect(finance.get_by_text("No call matches the filter")).to_be_visible()
    assert [name for name, _ in site.ledger.calls] == ["refund_order"]
