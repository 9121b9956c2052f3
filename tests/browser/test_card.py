"""What a call's card shows, and where its links lead."""

from playwright.sync_api import expect

from tests.browser.pages import APPROVE, ask, button, card, line, link, review, toast, visit
from tests.fakes.provider import Say, Tool, Use
from tests.people import eventually, refund


def test_text_of_several_lines_is_shown_as_lines_and_its_edges_are_named(site, support):
    site.provider.script(Use(Tool("store", "echo", {"text": '  name: "shop"\nport: 80\n'})))
    ask(support)
    assert card(support).locator(".value").inner_text().splitlines() == ['  name: "shop"', "port: 80"]
    expect(card(support)).to_contain_text("Starts with 2 spaces. Ends with 1 line break.")


def test_a_settled_call_no_longer_shows_the_error_that_left_it_in_doubt(site, support, finance):
    site.provider.script(Use(refund))
    ask(support)
    site.ledger.drop_next()
    button(finance, APPROVE).click()
    error = card(support).locator(".detail pre").text_content()
    button(finance, "It ran").click()
    expect(review(finance)).to_have_attribute("data-state", "succeeded")
    expect(line(support)).to_contain_text("Ran")
    for place in (review(finance), support.locator("#thread")):
        assert error not in place.text_content()


def test_a_held_call_links_to_its_server_and_a_denied_one_to_the_rules(site, support, finance, page_for):
    async def pay_out(amount: float) -> str:
        """Pay a supplier, and tell the bank."""
        return f"Paid {amount:.2f}"

    site.provider.script(Use(Tool("store", "whoami"), Tool("store", "pay_out", {"amount": 9})), Say("Held."))
    ask(support)
    button(finance, APPROVE).click()
    site.ledger.remove_tool("pay_out")
    site.ledger.add_tool(pay_out)
    site.person("finance-2").approve(*site.person("finance-2").queue())
    try:
        notes = support.locator("[data-failure=policy]")
        expect(notes).to_contain_text(["No snooping", "It is held"])
        expect(notes.get_by_role("link")).to_have_text(["See the rules", "See the server"])
        expect(link(review(finance), "See the server")).to_be_visible()
        link(support, "See the server").click()
        expect(support).to_have_url("/servers/1/")
    finally:
        admin = page_for("admin", "/servers/1/")
        button(admin, "Accept pay_out").click()
        expect(toast(admin)).to_contain_text("is accepted")


def test_an_admin_who_follows_a_notices_link_gets_the_record_and_no_more(site, page_for):
    site.provider.script(Use(refund))
    [call] = site.person("support").ask("The customer is unwell")["calls"]
    admin = page_for("admin")
    admin.goto(f"/calls/{call['id']}/")
    expect(admin.locator("main")).to_contain_text("Waiting for Finance")
    expect(admin.locator("main")).to_contain_text("You do not review this call")
    expect(admin.locator("dd")).to_have_text(["1042", "640"])
    expect(button(admin, APPROVE)).to_have_count(0)

    finance = site.person("finance-1")
    finance.approve(call)
    eventually(lambda: finance.get(f"calls/{call['id']}")["result"])
    expect(visit(admin, f"/calls/{call['id']}/").locator("main")).to_contain_text("finance-1 approved")
    assert "unwell" not in admin.content() and "Refunded" not in admin.content()
