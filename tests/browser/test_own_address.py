"""A person's address, and what an admin sees of prices and budgets, on a new install."""

import re
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import button, link, sign_in, toast, visit
from tests.browser.test_sent_twice import choose_password, link_in
from tests.fakes.receivers import MailServer
from tests.people import PASSWORD, declaration, eventually
from tests.usage.setting import answer_using


def signed_in_as(browsers, product, name):
    page = browsers.open(product.url)
    page.goto("/accounts/")
    sign_in(page, name)
    expect(page).to_have_title("Account · Sayso")
    return page


def test_people_give_their_address_sign_in_with_it_and_hear_of_a_budget(product, provider, ledger, browsers):
    with closing(MailServer().up()) as mail:
        product.env |= {"SAYSO_EMAIL_URL": f"smtp://127.0.0.1:{mail.port}", "SAYSO_EMAIL_FROM": "sayso@example.com"}
        page = browsers.open(product.start().url)
        page.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", product.output))[0])
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Email").fill("office@example.com")
        choose_password(page)
        button(page, "Create account").click()
        page.wait_for_url("/models/connect/")
        declared = declaration(provider, ledger)
        declared["users"] = declared["users"][:1]
        declared["providers"][0]["models"] = [{"name": "gpt-4.1", "input_price": 2, "output_price": 8}]
        product.apply(declared)
        admin = signed_in_as(browsers, product, " Office@Example.com")

        page = signed_in_as(browsers, product, "support")
        link(page, "Add an address").click()
        page.get_by_label("Email").fill("desk@example.com")
        page.get_by_label("Your password").fill(PASSWORD)
        assert_accessible(page)
        button(page, "Save").click()
        expect(page.get_by_text("Not confirmed", exact=True)).to_be_visible()
        assert_accessible(page)
        button(visit(page, link_in(mail)), "Confirm").click()
        expect(toast(page)).to_contain_text("desk@example.com is your address")

        admin.goto("/admin/providers/chatmodel/")
        expect(admin.get_by_role("row", name="gpt-4.1")).to_contain_text("$2.00 for input, $8.00 for output")

        provider.script(answer_using(1_000_000))
        product.person("support").ask("An expensive question")
        admin.goto("/admin/usage/budget/add/")
        admin.get_by_label("Person").select_option(label="support")
        admin.get_by_label("Amount a month").fill("1")
        button(admin, "Save").click()
        eventually(lambda: len(mail.mails) == 2)
        assert mail.take() == [(name, "The monthly budget of support is used up") for name in ("desk", "office")]
