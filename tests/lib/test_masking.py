import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.masking import Masker

masker = Masker(["card_number", "*token"])


@pytest.mark.parametrize(
    ("given", "masked"),
    [
        ({"CardNumber": 4111, "max_tokens": 5}, {"CardNumber": "[masked]", "max_tokens": 5}),
        ([{"a": {"access-token": {"b": 1}}}], [{"a": {"access-token": "[masked]"}}]),
        ('{"card_number": "4111", "n": 1}', '{"card_number": "[masked]", "n": 1}'),
        ('{ "n":1 }', '{ "n":1 }'),
        ("Name: Sample\nThe card number: 4111 1111\nTotal: 5", "Name: Sample\nThe card number: [masked]\nTotal: 5"),
        ("Found {'card_number': '4111', 'n': 1}", "Found {'card_number': [masked], 'n': 1}"),
        ("- **Card number:** 4111", "- **Card number:** [masked]"),
        ({"card_number": 41111, "n": 41111, "41111": 1}, {"card_number": "[masked]", "n": "[masked]", "[masked]": 1}),
        ('{"token": "a\\"b\\"", "n": "a\\"b\\""}', '{"token": "[masked]", "n": "[masked]"}'),
        ("token: 41111, age: 4\nUse 41111", "token: [masked]\nUse [masked]"),
        ('Found:\n{"token": [\n "a",\n "b"\n], "n": 1}', 'Found:\n{"token": [masked], "n": 1}'),
        (["Paid by 41111", {"card_number": 41111}], ["Paid by [masked]", {"card_number": "[masked]"}]),
    ],
)
def test_a_named_field_is_masked_however_it_is_written(given, masked):
    assert masker.data(given) == masked


def wrapped(inner):
    return st.one_of(
        st.lists(inner, min_size=1, max_size=2), inner.map(json.dumps), st.fixed_dictionaries({"a": inner})
    )


@given(st.recursive(st.just({"card_number": "s3cr3t"}), wrapped, max_leaves=4))
def test_no_nesting_hides_a_field_from_the_mask(value):
    assert "s3cr3t" not in json.dumps(masker.data(value))
    assert Masker([]).data(value) == value


def test_what_is_too_deep_to_search_is_masked_whole():
    assert "s3cr3t" not in masker.data("[" * 200 + '"s3cr3t"' + "]" * 200)
