"""A double click, a reload or a lost answer: each form does its work once, and says that it did."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.accounts.acts import code_for
from tests.browser.axe import assert_accessible
from tests.browser.pages import APPROVE, ask, button, card, link, sign_in, toast, until_live, visit
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.receivers import MailServer
from tests.people import PASSWORD, eventually
from tests.product import Product


def middle_of(target):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_again(page):
    """The second half of a double click, wherever the pointer is."""
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def click_and_hold_the_answer(page, target):
    """Sayso has done the work, and the browser still waits. Returns the route and its answer."""
    held, place = [], middle_of(target)
    page.route(page.url, lambda route: held.append(route), times=1)
    page.mouse.click(*place)
    [route] = eventually(lambda: page.wait_for_timeout(10) or held)
    return route, route.fetch(max_redirects=0)


def press_impatiently(page, name):
    route, answer = click_and_hold_the_answer(page, button(page, name))
    page.keyboard.press("Enter")
    click_again(page)
    route.fulfill(response=answer)


def choose_password(page, password=PASSWORD):
    for field in page.locator("[type=password]").all():
        field.fill(password)


def link_in(mail):
    return re.search(r"http\S+", eventually(lambda: mail.mails).pop().get_content())[0]


@pytest.fixture(scope="module")
def mail():
    with closing(MailServer().up()) as server:
        yield server


@pytest.fixture(scope="module")
def fresh(chromium, mail, tmp_path_factory):
    with Product(tmp_path_factory.mktemp("fresh")) as product:
        product.env |= {"SAYSO_EMAIL_URL": f"smtp://127.0.0.1:{mail.port}", "SAYSO_EMAIL_FROM": "sayso@example.com"}
        yield product.start()


def test_each_way_in_survives_a_double_click(fresh, mail, browsers):
    admin = browsers.open(fresh.url)
    admin.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", fresh.output))[0])
    admin.get_by_label("Username").fill("admin")
    choose_password(admin)
    press_impatiently(admin, "Create account")
    expect(admin).to_have_url("/models/connect/")

    visit(admin, "/people/").get_by_label("Email").fill("desk@example.com")
    press_impatiently(admin, "Invite")
    expect(toast(admin)).to_contain_text("was sent")
    page = browsers.open(fresh.url)
    page.goto(link_in(mail))
    page.get_by_label("Username").fill("desk")
    choose_password(page)
    press_impatiently(page, "Create account")
    expect(page).to_have_url("/")

    key = visit(page, "/accounts/two-factor/").locator("#key").inner_text()
    page.get_by_label("Code", exact=True).fill(code_for(key))
    choose_password(page)
    press_impatiently(page, "Turn on")
    expect(page).to_have_title("Recovery codes · Sayso")
    codes = page.locator("#secret").inner_text().split()
    page.reload()
    link(page, "Done").click()
    expect(page.get_by_text("10 recovery codes left")).to_be_visible()

    page = browsers.open(fresh.url)
    page.goto("/accounts/reset/")
    page.get_by_label("Email").fill("desk@example.com")
    press_impatiently(page, "Send the link")
    expect(page.get_by_role("status")).to_contain_text("on its way")
    page.goto(link_in(mail))
    choose_password(page, "another-long-password")
    press_impatiently(page, "Set password")
    expect(page.get_by_role("status")).to_contain_text("Your password is changed")

    sign_in(page, "desk", "another-long-password")
    page.get_by_label("Code").fill(codes[0])
    press_impatiently(page, "Continue")
    expect(page).to_have_url("/")
    assert mail.mails == []


def test_a_double_click_in_the_admin_adds_one_group_and_reports_no_failure(page_for):
    page = page_for("admin")
    page.goto("/admin/auth/group/add/")
    page.get_by_label("Name").fill("Night shift")
    press_impatiently(page, "Save and continue editing")
    expect(page.locator(".messagelist")).to_contain_text("was added successfully")
    link(page, "Delete").click()
    press_impatiently(page, "Delete")
    expect(page.locator(".messagelist")).to_contain_text("was deleted successfully")


def test_the_second_half_of_a_double_click_does_nothing_on_the_next_page(page_for):
    page = page_for("admin", "/people/")
    button(page, "Require").click()
    until_live(page)
    page.mouse.move(*middle_of(button(page, "Make optional")))
    click_again(page)
    expect(visit(page, "/people/").get_by_text("Required", exact=True)).to_be_visible()
    button(page, "Make optional").click()
    expect(button(page, "Require")).to_be_visible()


def token_form(page_for, name):
    page = page_for("finance-2", "/accounts/tokens/new/")
    page.get_by_label("Name").fill(name)
    return page


def revoke_the_only(page, name):
    expect(button(visit(page, "/accounts/"), f"Revoke {name}")).to_have_count(1)
    button(page, f"Revoke {name}").click()
    expect(toast(page)).to_contain_text("no longer works")


def test_a_reload_makes_no_second_token(page_for):
    page = token_form(page_for, "Reloaded")
    button(page, "Create token").click()
    expect(page.locator("#secret")).to_contain_text("sayso_")
    page.reload()
    expect(page.locator("#secret")).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("shown only once")
    assert_accessible(page)
    revoke_the_only(page, "Reloaded")


def test_a_reload_makes_no_second_invitation(page_for):
    page = page_for("admin", "/people/")
    button(page, "Invite").click()
    expect(page.locator("#secret")).to_contain_text("/accounts/join/")
    page.reload()
    link(page, "Done").click()
    revoke = button(until_live(page), "Revoke the invitation of Whoever has the link")
    expect(revoke).to_have_count(1)
    revoke.click()
    expect(toast(page)).to_contain_text("no longer works")


def test_a_reload_after_a_lost_answer_shows_the_token_that_was_made(page_for, browsers):
    page = token_form(page_for, "Lost")
    browsers.expect_error("504|404")  # the proxy's page names no icon, so Chromium asks for one
    route, _ = click_and_hold_the_answer(page, button(page, "Create token"))
    route.fulfill(status=504, content_type="text/html", body="<title>Gateway timeout</title>")
    expect(page).to_have_title("Gateway timeout")
    page.reload()
    expect(page.locator("#secret")).to_contain_text("sayso_")
    revoke_the_only(page, "Lost")


def test_a_form_that_was_stopped_on_its_way_can_be_sent_again(page_for):
    page = token_form(page_for, "Stopped")
    devtools = page.context.new_cdp_session(page)
    click_and_hold_the_answer(page, button(page, "Create token"))
    devtools.send("Page.stopLoading")
    button(page, "Create token").click()
    expect(page.locator("#secret")).to_contain_text("sayso_")
    revoke_the_only(page, "Stopped")


def test_a_form_from_an_outdated_page_leads_back_to_that_page(site, page_for, browsers):
    page = token_form(page_for, "Twice")
    button(page, "Create token").click()
    link(page, "Done").click()
    revoke_the_only(page_for("finance-2"), "Twice")
    browsers.expect_error("404")
    button(page, "Revoke Twice").click()
    link(page, "Back to the page").click()
    expect(page).to_have_title("Account · Sayso")

    until_live(page).context.clear_cookies(name="sayso_session")
    button(page, "finance-2").click()
    button(page, "Sign out").click()
    sign_in(page, "finance-2")
    expect(page).to_have_title("Account · Sayso")


def test_enter_pressed_twice_sends_one_decision(site, support):
    site.provider.script(Use(Tool("store", "echo", {"text": "hi"})), Say("It said hi."))
    ask(support, "Say hi")
    held = []
    support.route("**/decision/", lambda route: held.append(route))
    button(card(support), APPROVE).focus()
    for _ in range(2):
        support.keyboard.press("Enter")
    # Sayso does not get the first, so the card stays, and a second that had waited its turn would go out now.
    eventually(lambda: support.wait_for_timeout(10) or held)[0].fulfill(status=204)
    expect(support.locator(".htmx-request")).to_have_count(0)
    assert len(held) == 1
