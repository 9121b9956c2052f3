"""Items come from outside, and may have any shape."""

from hypothesis import given
from hypothesis import strategies as st

from chatapp.chats import steps
from chatapp.engine.response.generated_files import without_images
from chatapp.web.presenters.parts import StepLine

_KEYS = "type status summary content text action queries query sources url code outputs logs result error annotations"
_WORDS = st.sampled_from(["search", "failed", "url_citation", "https://a.example/", "http://[", "data:,", "```", ""])
_FIELDS = st.sampled_from(_KEYS.split())
_VALUES = st.recursive(
    st.none() | st.integers() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_FIELDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from([*steps.TOOLS, "reasoning", "message"]), st.dictionaries(_FIELDS, _VALUES, max_size=5))
def test_any_item_can_be_shown(kind, fields):
    item = without_images(fields | {"type": kind})
    step = steps.step_of(item)
    assert step or kind not in steps.TOOLS
    assert all(link.host == "a.example" for link in (step.links if step else steps.citations(item)))
    if step:
        line = StepLine([step], is_live=False)
        assert all(isinstance(words, str) for words in (line.title, line.gist, line.code, step.output))


def test_a_link_shows_the_host_that_it_leads_to():
    addresses = [
        "https://bank.example@evil.example/",
        "https://evil.example\\@bank.example/",
        "javascript://bank.example/%0aalert(1)",
        "//bank.example/",
        "HTTPS://www.Shop.example/a",
        "HTTPS://www.Shop.example/a",
    ]
    notes = [{"type": "url_citation", "url": url} for url in addresses]
    found = steps.citations({"type": "message", "content": [{"annotations": notes}]})
    assert [link.host for link in found] == ["evil.example", "shop.example"]
