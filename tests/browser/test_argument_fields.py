"""Forms that are made from a server's schema."""

import re

from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import APPROVE, button, link, review, toast, until_live
from tests.fakes.raw_mcp import RawServer

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
SCHEMA = {
    "properties": {
        "place": {"$ref": "#/$defs/Place"},
        "contact": {"type": "object", "properties": {"desk": TEXT, "phone": TEXT}, "required": ["desk"]},
        "tags": {"type": "array", "items": TEXT},
        "lines": {"type": "array", "items": {"type": "object", "properties": {"sku": TEXT, "count": NUMBER}}},
    },
    "required": ["place", "lines"],
    "additionalProperties": False,
    "$defs": {"Place": {"type": "object", "properties": {"city": TEXT, "latitude": NUMBER}, "required": ["city"]}},
}


def test_nested_arguments_have_fields_and_a_slip_in_json_is_explained(page_for):
    tool = {"name": "dlv", "title": "Book a delivery", "inputSchema": SCHEMA}
    with RawServer({None: {"tools": [tool]}}) as server:
        page = page_for("admin", "/servers/new/")
        page.get_by_label("Label").fill("depot")
        page.get_by_label("URL").fill(server.url)
        button(page, "Save and connect").click()
        page.wait_for_url(re.compile(r"/servers/\d+/$"))
        server_page = until_live(page).url
        page.get_by_text("dlv", exact=True).click()
        link(page, "Run by hand").click()
        page.get_by_label("Place › City").fill("Paris")
        page.get_by_label("Place › Latitude").fill("48.858")
        page.get_by_label("Tags").fill("fragile\nby noon\n")
        lines = page.get_by_label("Lines")
        expect(lines).to_have_value('[\n  {\n    "sku": "",\n    "count": 0\n  }\n]')
        lines.fill('[{"sku": "A-1"\n "count": 2}]')
        button(page, "Run").click()
        expect(page.locator(".field .error")).to_have_text(
            'This is not valid JSON. A comma or a closing bracket is missing in line 2, before “"count": 2}]”.'
        )
        assert_accessible(page)
        lines.fill('[{"sku": "A-1", "count": 2}]')
        button(page, "Run").click()
        expect(review(page)).to_contain_text("Book a delivery")
        button(until_live(page), APPROVE).click()
        expect(review(page)).to_have_attribute("data-state", "succeeded")
        page.goto(server_page)
        button(until_live(page), "Remove").click()
        button(page.get_by_role("dialog"), "Remove").click()
        expect(toast(page)).to_contain_text("The server is removed.")
    place, tags = {"city": "Paris", "latitude": 48.858}, ["fragile", "by noon"]
    assert server.calls == [("dlv", {"place": place, "tags": tags, "lines": [{"sku": "A-1", "count": 2}]})]
