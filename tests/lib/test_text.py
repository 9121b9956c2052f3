import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib import text
from chatapp.lib.errors import Refused

ANY_TEXT = st.text(st.characters() | st.sampled_from("\r\n\x00\ud800\u202e "))


@given(ANY_TEXT)
def test_tidy_text_can_be_stored_and_is_tidy_already(typed):
    tidied = text.tidy(typed, "It", 10_000)
    assert not {0, ord("\r")} & set(tidied.encode())
    assert text.tidy(tidied, "It", 10_000) == tidied


def test_a_limit_counts_a_line_end_once_and_is_named():
    assert text.tidy(" a\r\nb ", "The title", 3) == "a\nb"
    with pytest.raises(Refused, match="The title can have at most 3 characters, not 4"):
        text.tidy("abcd", "The title", 3)


@given(ANY_TEXT)
def test_revealed_text_has_no_control_but_tab_and_line_end(typed):
    assert not set(text.reveal(typed)) & set("\r\x00\ud800\u202e")


def test_invisible_characters_become_escapes_and_ordinary_ones_stay():
    assert text.reveal("é\n\u200b\ufe0f\u034f\u3164\U000e0041") == "é\n\\u200b\\ufe0f\\u034f\\u3164\\u{e0041}"


def test_a_tools_name_reads_as_words():
    assert {text.humanize(name) for name in ("refund_order", "refund-order", "refundOrder")} == {"Refund order"}
    assert [text.humanize(name) for name in ("sku", "base_url", "idea_id")] == ["SKU", "Base URL", "Idea ID"]
    assert text.humanize("__") == "__"
