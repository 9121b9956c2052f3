import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.numbers import parse, spell


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 500 ", 500),
        ("$1,000.50", 1000.5),
        ("1.000,50 €", 1000.5),
        ("1\u202f000", 1000),
        ("1'000", 1000),
        ("1,000,000", 1_000_000),
        ("99,5", 99.5),
        ("0,125", 0.125),
        ("−$3", -3),
        (".5", 0.5),
    ],
)
def test_a_number_as_people_type_it(text, number):
    assert repr(parse(text)) == repr(number)


@pytest.mark.parametrize("text", ["", "ten", "1,500", "€10.000", "1,2,3", "nan", "1e999", "1_000", "5 5", "9" * 200])
def test_what_is_unclear_is_refused(text):
    with pytest.raises(ValueError, match=r"could mean|Enter a number"):
        parse(text)


@given(st.integers(-(10**30), 10**30) | st.floats(allow_nan=False, allow_infinity=False) | st.just(3.142))
def test_a_number_reads_back_exactly(number):
    assert repr(parse(spell(number))) == repr(number)
