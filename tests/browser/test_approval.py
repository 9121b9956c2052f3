"""From a message to a card, someone's click, and the answer."""

from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    PHONE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    composer,
    in_both_modes,
    line,
    link,
    reload,
    review,
    second_tab,
    send,
    until_idle,
    until_live,
    waiting_count,
)
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND, eventually, lookup, refund

echo = Tool("store", "echo", {"text": "hello"})
payout = Tool("store", "pay_out", {"amount": 900})


@in_both_modes
def test_a_reviewer_approves_in_another_browser_and_the_answer_streams_into_the_first(site, support, finance):
    gate = site.gate(after=2)
    site.provider.script(Use(refund, say="I will refund it."), Say("Refund made in full.", hold=gate))
    expect(finance.get_by_text("Nothing needs you")).to_be_visible()

    ask(support)
    expect(card(support)).to_contain_text("Waiting for Finance")
    expect(button(support, APPROVE)).to_have_count(0)
    expect(waiting_count(finance)).to_have_text("1 waiting")
    expect(review(finance).locator("dd")).to_have_text(["1042", "640"])
    expect(review(finance)).to_contain_text("Refund order 1042")
    assert site.ledger.calls == []

    button(finance, APPROVE).click()
    expect(answer(support)).to_have_text("Refund made")
    gate.release()
    expect(answer(support)).to_have_text("Refund made in full.")
    expect(line(support)).to_contain_text("approved by finance-1")
    expect(waiting_count(finance)).to_be_empty()
    expect(review(finance)).to_contain_text("Refunded 640.00 on order 1042")
    assert site.ledger.calls == [("refund_order", REFUND)]
    until_idle(support)
    assert_same_after_reload(support)


@in_both_modes
def test_a_denial_shows_its_reason_and_the_model_hears_it(site, support, finance):
    site.provider.script(Use(refund), Say("Finance said no."))
    ask(support)
    finance.get_by_label("Note").fill("No photo")
    finance.get_by_label("Note").press("Enter")
    button(finance, "Deny").click()

    expect(answer(support)).to_have_text("Finance said no.")
    expect(line(support)).to_contain_text("Denied")
    expect(support.locator("[data-failure=policy]")).to_contain_text("No photo")
    assert "No photo" in site.told()
    assert site.ledger.calls == []


def test_the_requester_decides_each_of_two_cards_and_a_typed_reason_survives_the_other(site, support):
    site.provider.script(Use(echo, Tool("store", "echo", {"text": "again"})), Say("One of two."))
    ask(support)
    expect(waiting_count(support)).to_have_text("2 waiting")
    button(card(support).last, "Deny").click()
    reason = support.get_by_role("dialog").get_by_label("Reason")
    reason.fill("Once is enough")

    button(card(second_tab(support)).first, APPROVE).click()
    expect(line(support)).to_contain_text("Ran")
    expect(reason).to_have_value("Once is enough")
    reason.press("Enter")

    expect(answer(support)).to_have_text("One of two.")
    assert site.ledger.calls == [("echo", {"text": "hello"})]
    assert "Once is enough" in site.told()


def test_a_second_reviewer_sees_who_decided_and_is_not_moved_on_to_the_next_call(site, support, finance, page_for):
    site.provider.script(Use(refund, Tool("store", "refund_order", {"order_id": 7, "amount": 1})))
    ask(support)
    expect(waiting_count(finance)).to_have_text("2 waiting")
    other = page_for("finance-2", "/approvals/")

    button(finance, APPROVE).dblclick()

    expect(review(other)).to_contain_text("finance-1 approved")
    expect(button(other, APPROVE)).to_have_count(0)
    expect(review(other)).to_have_attribute("data-state", "succeeded")
    assert site.ledger.calls == [("refund_order", REFUND)]
    assert_same_after_reload(other)
    link(other, "Next call").click()
    expect(review(other).locator("dd")).to_have_text(["7", "1"])


def test_the_call_in_view_stays_when_the_socket_reconnects(site, support, finance):
    sockets = []
    finance.route_web_socket("**/live/**", lambda socket: sockets.append(socket) or socket.connect_to_server())
    reload(finance)
    site.provider.script(Use(refund, Tool("store", "refund_order", {"order_id": 7, "amount": 1})))
    ask(support)
    expect(waiting_count(finance)).to_have_text("2 waiting")
    reviewer = site.person("finance-1")
    first, second = reviewer.queue()
    reviewer.deny(first)
    expect(waiting_count(finance)).to_have_text("1 waiting")

    sockets[0].close(code=1001)
    eventually(lambda: finance.title() and len(sockets) == 2)  # asking the page lets Playwright deliver its events
    expect(review(until_live(finance))).to_have_attribute("data-call", first["id"])
    expect(finance.locator(".queue-row")).to_have_id(f"row-{second['id']}")


def test_the_second_half_of_a_double_click_approves_nothing(site, support):
    site.provider.script(Use(echo))
    ask(support)
    button(support, APPROVE).hover()
    support.mouse.down(click_count=2)
    support.mouse.up(click_count=2)
    button(support, "Deny").click()
    button(support, "Deny call").click()
    expect(line(support)).to_contain_text("Denied")
    assert site.ledger.calls == []


def test_a_new_message_asks_before_it_withdraws_and_names_the_votes_that_would_be_lost(site, support, finance):
    site.provider.script(Use(payout), Say("Dropped."))
    ask(support)
    button(finance, APPROVE).click()
    expect(card(support)).to_contain_text("1 of 2 approvals")

    send(support, "Never mind")
    expect(support.get_by_role("dialog")).to_contain_text("The approval of finance-1 will be lost if you withdraw it.")
    button(support, "Cancel").click()
    expect(composer(support)).to_have_value("Never mind")
    expect(card(support)).to_be_visible()

    composer(support).press("Enter")
    button(support, "Withdraw and send").click()
    expect(answer(support)).to_have_text("Dropped.")
    expect(line(support)).to_contain_text("Withdrawn")
    expect(composer(support)).to_be_empty()
    assert site.ledger.calls == []


def test_withdrawing_a_call_takes_it_out_of_the_queue(site, support, finance):
    site.provider.script(Use(refund))
    ask(support)
    expect(waiting_count(finance)).to_have_text("1 waiting")
    button(support, "Withdraw").click()
    expect(waiting_count(finance)).to_be_empty()
    expect(review(finance)).to_contain_text("Withdrawn")
    expect(line(support)).to_contain_text("Withdrawn")


@in_both_modes
def test_an_unknown_outcome_is_settled_in_the_queue(site, support, finance):
    site.provider.script(Use(refund))
    ask(support)
    site.ledger.drop_next()
    button(finance, APPROVE).click()
    expect(card(support)).to_contain_text("Outcome unknown")

    finance.get_by_placeholder("How do you know?").fill("It is in the books")
    button(finance, "It ran").click()

    expect(line(support)).to_contain_text("Ran")
    expect(waiting_count(finance)).to_be_empty()
    assert site.ledger.count("refund_order") == 1
    until_idle(support)
    assert_same_after_reload(support)


def test_a_chat_with_calls_in_every_state_equals_itself_reloaded(site, support):
    too_much = Tool("store", "refund_order", {"order_id": 1, "amount": 20000})
    site.provider.script(Use(lookup, say="**Looking.**"), Use(Tool("store", "whoami"), too_much), Use(echo, payout))
    ask(support)
    expect(card(support)).to_have_count(1)
    reviewer = site.person("finance-1")
    reviewer.approve(*reviewer.queue())

    expect(line(support).locator(".word")).to_have_text(["Ran", "Blocked", "Failed"])
    expect(card(support)).to_contain_text(["Needs your say-so", "Waiting for Finance"])
    expect(waiting_count(support)).to_have_text("1 waiting")
    until_idle(support)
    assert_same_after_reload(support)


def test_invisible_characters_in_arguments_show_as_escapes(site, support, finance):
    site.provider.script(Use(Tool("store", "refund_order", {**REFUND, "reason": "a\u202eb\u200bc\U000e0041<b>d"})))
    ask(support)
    shown = r"a\u202eb\u200bc\u{e0041}<b>d"
    expect(card(support).locator("dd").last).to_have_text(shown)
    expect(review(finance).locator("dd").last).to_have_text(shown)
    button(support, "JSON").click()
    expect(support.get_by_role("dialog")).to_contain_text(shown)


def test_a_long_value_folds_visibly_and_unfolds_whole(site, support):
    site.provider.script(Use(Tool("store", "echo", {"text": "word " * 200 + "the catch"})))
    ask(support)
    whole = card(support).locator("dd").get_by_text("the catch")
    expect(whole).to_be_hidden()
    support.get_by_text("Show all 1009 characters").click()
    expect(whole).to_be_visible()


def test_a_reviewer_approves_on_a_phone(site, support, page_for):
    site.provider.script(Use(refund), Say("Refunded."))
    ask(support)
    phone = page_for("finance-1", **PHONE)
    button(phone, "Menu").tap()
    link(phone, "Approvals 1 waiting").tap()
    phone.locator(".queue-row").tap()
    button(phone, APPROVE).tap()
    expect(answer(support)).to_have_text("Refunded.")
    assert site.ledger.count("refund_order") == 1
