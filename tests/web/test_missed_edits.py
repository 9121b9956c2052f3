"""A reviewer's changes, laid over those that a colleague saved first."""

import pytest

from chatapp.calls.models import Call
from chatapp.web.presenters.argument_rows import MissedEdits


@pytest.mark.parametrize(
    ("seen", "typed", "present", "merged"),
    [
        ({"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 1, "b": 3}, {"a": 2, "b": 3}),
        ({"a": 1}, {"a": 2}, {"a": 3}, {"a": 2}),
        ({"a": 1, "b": 1}, {"a": 1, "b": 1}, {"c": 1}, {"c": 1}),
        ({"a": 1}, {}, {"a": 1, "b": 1}, {"a": None, "b": 1}),
        ({"a": 1}, {"a": True}, {"a": 1}, {"a": True}),
        (
            {"to": {"a": 1, "b": 1, "c": 1}},
            {"to": {"a": 2, "b": 1}},
            {"to": {"a": 1, "b": 3, "c": 1}},
            {"to": {"a": 2, "b": 3}},
        ),
    ],
)
def test_only_what_the_reviewer_changed_replaces_the_colleagues_values(seen, typed, present, merged):
    call = Call()
    call.set_arguments(present)
    assert repr(MissedEdits(call, seen, []).merge(typed)) == repr(merged)
