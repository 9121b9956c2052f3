"""What the owner of a server reads before accepting a held tool, and after."""

import re

from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.digest import fingerprint
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server, Tool
from chatapp.web.presenters.definitions import changes
from tests.fakes.raw_mcp import RawServer

VALUES = st.recursive(
    st.sampled_from([None, True, 1, "1", "a", "a\n", "a\nb", "x" * 200, "x" * 201]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(VALUES, VALUES)
def test_every_difference_is_shown_and_nothing_else(before, after):
    tool = Tool(input_schema={"a": before})
    tool.offered = {**tool.definition, "inputSchema": {"a": after}}
    places = changes(tool).places
    assert bool(places) == (fingerprint(before) != fingerprint(after))
    assert all(place.removed != place.added for place in places)


def listing(*, ending="", limit=100, more=()):
    description = "".join(f"Line {number}.\n" for number in range(40)) + "A long line. " * 300 + ending
    schema = {"type": "object", "properties": {"amount": {"maximum": limit}}}
    return {"tools": [{"name": "pay", "description": description, "inputSchema": schema}, *more]}


def test_changes_come_first_and_are_counted(direct):
    with RawServer({None: listing()}) as raw:
        server = direct.own_server("support", "mine", url=raw.url, token="")
        raw.pages[None] = listing(ending="Then mail it out.", limit=9000)
        direct.run(refresh_tools(server))
    page = direct.browser("support").get(f"/servers/{server.pk}/").text
    first = re.sub("<.*?>", " ", re.search(r'<div class="diff .*?</div>', page, re.DOTALL)[0])[:400]
    assert all(words in first for words in ("Then mail it out.", "amount › maximum", "9000"))
    assert "2 changes" in page and page.index("9000") < page.index("Line 39.")


def test_accepting_a_tool_that_starts_off_says_so(direct):
    with RawServer({None: listing()}) as raw:
        server = direct.own_server("support", "mine", url=raw.url, token="", allowed_tools=["pay"])
        raw.pages[None] = listing(limit=1, more=[{"name": "erase", "inputSchema": {}}])
        direct.run(refresh_tools(server))
    browser, path = direct.browser("support"), f"/servers/{server.pk}/"
    assert browser.get(path).text.count("It then stays off") == 1
    for tool, is_on in zip(Server.objects.get(pk=server.pk).held_tools, (True, False), strict=True):
        page = browser.post(f"{path}accept/", {"tool": tool.pk, "pin": tool.offered_pin}, follow=True).text
        assert ("and can be used" in page, "but it is switched off" in page) == (is_on, not is_on)
