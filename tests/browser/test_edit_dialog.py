"""What a reviewer has typed goes with them into a dialog, and outlasts a colleague's edit and a lost request."""

from playwright.sync_api import expect

from tests.browser.pages import answer, ask, button, card, in_both_modes, review, toast
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND, eventually, refund

echo = Tool("store", "echo", {"text": "hello"})


@in_both_modes
def test_a_note_goes_into_the_dialog_and_comes_back_out(site, finance):
    site.provider.script(Use(refund), Say("Understood."))
    [call] = site.person("support").ask()["calls"]
    is_hosted = call["mode"] == "hosted"
    opener = button(finance, "Change" if is_hosted else "Edit")
    inside = finance.get_by_role("dialog").get_by_label("What should change?" if is_hosted else "Note")
    outside = review(finance).get_by_label("Note")
    outside.fill("Half")
    opener.click()
    expect(inside).to_have_value("Half")
    inside.fill("Half, as agreed")
    button(finance, "Cancel").click()
    expect(outside).to_have_value("Half, as agreed")
    opener.click()
    button(finance, "Deny with instructions" if is_hosted else "Save and approve").click()
    expect(review(finance)).to_contain_text("“Half, as agreed”")


def test_a_colleagues_edit_is_shown_and_kept_beside_what_was_typed(site, page_for, browsers):
    browsers.expect_error("503")
    admin, other = site.person("admin"), site.person("finance-2")
    rule = admin.post("rules", name="Both", tool="refund_order", effect="ask", reviewers="Finance", approvals=2).json()
    try:
        site.provider.script(Use(refund), Say("Done."))
        [call] = site.person("support").ask()["calls"]
        page = page_for("finance-1", "/approvals/")
        dialog = page.get_by_role("dialog")
        button(page, "Edit").click()
        dialog.get_by_label("Reason (optional)").fill("Damaged")
        dialog.get_by_label("Note").fill("Saw the photo")
        other.approve(call, arguments={**REFUND, "amount": 320, "reason": "Late"})
        button(page, "Save and approve").click()

        expect(dialog).to_contain_text("finance-2 edited this call meanwhile")
        expect(dialog.get_by_role("alert")).to_be_focused()  # a second Enter must not approve what was not read
        expect(dialog.locator("dd .value")).to_have_text(["320", "Late"])
        expect(dialog.get_by_label("Amount")).to_have_value("320")
        expect(dialog.get_by_label("Reason (optional)")).to_have_value("Damaged")
        expect(dialog.get_by_label("Note")).to_have_value("Saw the photo")
        assert site.ledger.calls == []

        page.route("**/edit/", lambda route: route.fulfill(status=503), times=1)
        button(page, "Save and approve").click()
        expect(toast(page)).to_contain_text("did not answer")
        button(page, "Save and approve").click()
        expect(review(page)).to_contain_text("finance-1 edited and approved “Saw the photo”")

        button(page, "Edit").click()
        expect(dialog.get_by_label("Note")).to_be_empty()
        other.approve(call, revision=3)
        assert eventually(lambda: site.ledger.calls) == [
            ("refund_order", {**REFUND, "amount": 320, "reason": "Damaged"})
        ]
        button(page, "Save and approve").click()
        expect(dialog).to_contain_text("already decided")
        expect(button(page, "Save and approve")).to_have_count(0)
    finally:
        admin.request("DELETE", f"rules/{rule['id']}", None)


def test_a_card_takes_its_note_into_a_denial(site, support):
    admin = site.person("admin")
    rule = admin.post("rules", name="Say why", tool="echo", effect="ask", require_note=True).json()
    try:
        site.provider.script(Use(echo), Say("Understood."))
        ask(support)
        card(support).get_by_label("Note").fill("Wrong greeting")
        button(support, "Deny").click()
        expect(support.get_by_role("dialog").get_by_label("Reason")).to_have_value("Wrong greeting")
        button(support, "Deny call").click()
        expect(answer(support)).to_have_text("Understood.")
        assert "Wrong greeting" in site.told()
    finally:
        admin.request("DELETE", f"rules/{rule['id']}", None)
