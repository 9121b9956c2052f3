from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib import durations


@given(st.integers(1, 5_000), st.sampled_from([1, 60, 3600, 86400]))
def test_what_is_spelled_reads_back(count, unit):
    duration = timedelta(seconds=count * unit)
    assert durations.parse(durations.spell(duration)) == duration


@pytest.mark.parametrize("text", ["90m", " 90 MIN ", "1.5h", "1h 30m", "1 hour, 30 minutes", "90\xa0min"])
def test_every_way_to_say_ninety_minutes_is_read(text):
    assert durations.parse(text) == timedelta(minutes=90)


@pytest.mark.parametrize("text", ["", "24", "1:30", "soon", "1e3", "nan", "inf", "1,5h", "1.2.3h", "9" * 30 + "d"])
def test_what_is_ambiguous_or_no_duration_asks_for_a_unit(text):
    with pytest.raises(ValueError, match="with its unit"):
        durations.parse(text)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.0424, "42 ms"), (0.9996, "1.0 s"), (59.96, "1 min 0 s"), (754, "12 min 34 s"), (7380, "2 h 3 min")],
)
def test_a_measured_time_is_rounded_to_its_largest_units(seconds, words):
    assert durations.took(timedelta(seconds=seconds)) == words
