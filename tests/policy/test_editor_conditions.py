"""The options of a comparison, and the warnings about a condition."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.policy import conditions
from chatapp.policy.editor.comparisons import TEXT_TESTS, Comparison
from tests.policy.test_conditions import comparisons, facts

awkward = st.text('aéÉA.*\\$^()[|" \n', min_size=1, max_size=4)
MEANINGS = {
    "==": str.__eq__,
    "!=": str.__ne__,
    "contains": str.__contains__,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
}


@given(comparisons)
def test_only_if_given_is_false_without_the_argument_and_unchanged_with_it(plain):
    comparison = replace(plain, if_given=True)
    assert Comparison.read(comparison.source) == comparison
    for arguments in ({}, {plain.field: None}):
        assert conditions.holds(comparison.source, facts(arguments)) is False
    call = facts({plain.field: plain.value})
    assert conditions.holds(comparison.source, call) == conditions.holds(plain.source, call)


@given(st.sampled_from([*TEXT_TESTS, "==", "!="]), awkward, awkward, st.booleans())
def test_any_case_compares_the_text_itself_and_never_as_a_pattern(test, value, other, if_given):
    comparison = Comparison("to", test, value, if_given=if_given, any_case=True)
    assert Comparison.read(comparison.source) == comparison
    for text in (other, value.swapcase(), other + value.swapcase(), value + other):
        assert conditions.holds(comparison.source, facts({"to": text})) == MEANINGS[test](text.lower(), value.lower())
    with pytest.raises(conditions.Unclear):
        conditions.holds(comparison.source, facts({"to": 5}))


@pytest.mark.parametrize(
    "source",
    [
        'args.a.matches("(?i)a+")',
        'args.a.matches("a")',
        '!args.a.matches("(?i)a")',
        "has(args.b) && args.b != null && args.a > 1",
    ],
)
def test_a_condition_that_only_resembles_a_comparison_is_not_read_as_one(source):
    assert Comparison.read(source) is None


def test_warnings_name_every_slip_and_leave_a_sound_condition_alone(direct):
    cases = {
        "recent.exists(c, c.tool == tool && c.args.amount > 5 && c.state == 'succeeded')": [],
        "recent.filter(c, c.server == 'store').map(c, c.args).exists(c, c.amount > 5)": [],
        "recent.exists(c, c.args.text == 'c.nothing') || [{'x': 1}].exists(c, c.x > 1)": [],
        "recent.filter(a, a.tol == tool).exists(b, b['args']['amout'] > 5)": ["has no “tol”", "argument “amout”"],
        "size(recent) > 0 && recent[0].name == 'a'": ["has no “name”"],
        "recent.exists(c, c.tool == 'refund' || c.server == 'Store' || c.state == 'ran')": [
            "“refund”",
            "“Store”",
            "“ran”",
        ],
        "args.one > 1 || args.two > 1": ["argument “one”", "argument “two”"],
        "has(args.one) && args.one > 1": ["“one”, so it is never given"],
        "has(args.amount) && args.amount > 5": [],
        "tool == 'refund_order' && args.amount > 5": [],
        "args.order_id > 5 && args.amount > 5": ["echo and whoami have no argument “order_id”", "echo, get_order and"],
    }
    direct.support.ask()
    for number, (when, expected) in enumerate(cases.items()):
        rule = direct.admin.post("rules", name=f"Rule {number}", server="store", when=when, effect="deny").json()
        assert len(rule["warnings"]) == len(expected), (when, rule["warnings"])
        assert all(words in " ".join(rule["warnings"]) for words in expected), (when, rule["warnings"])
