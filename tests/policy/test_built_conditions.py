"""What the editor builds besides a comparison reads back as it was written, and means what its words say."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.policy import conditions
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.editor.checks import DIALECT_NAMES, NAMES_TABLE, SQL_TESTS, CountCheck, FolderCheck, SqlCheck
from chatapp.policy.editor.comparisons import NUMBER_TESTS
from chatapp.policy.editor.hours import MIDNIGHT, WEEK, Hours
from chatapp.policy.models import Rule
from chatapp.policy.sentences import sentence
from tests.policy import made_up

names = st.sampled_from(["text", "in", "a b", 'say "x" && ', " é\\"])
clock = st.builds(time, st.sampled_from([0, 6, 9, 22, 23]), st.sampled_from([0, 0, 5, 30]))
hours = st.builds(
    Hours,
    st.sampled_from(["UTC", "Europe/Berlin", "Asia/Kolkata", "America/Argentina/Buenos_Aires"]),
    st.just(WEEK) | st.sets(st.sampled_from(WEEK), min_size=1).map(sorted).map(tuple),
    clock,
    clock,
    st.booleans(),
).filter(lambda each: each.start != each.end or (each.start == MIDNIGHT and each.days != WEEK))
dialects, tables = st.sampled_from(list(DIALECT_NAMES)), st.sampled_from(["orders", "archive.orders", "größe 2"])
checks = st.one_of(
    st.builds(
        SqlCheck, names, dialects, st.sampled_from(sorted(SQL_TESTS.keys() - {NAMES_TABLE})), if_given=st.booleans()
    ),
    st.builds(SqlCheck, names, dialects, st.just(NAMES_TABLE), tables, st.booleans()),
    st.builds(FolderCheck, names, st.sampled_from(["/", "/srv/public/", '/a "b") && c']), st.booleans(), st.booleans()),
    st.builds(CountCheck, st.sampled_from(list(NUMBER_TESTS)), st.integers(0, 999_999_999)),
)
built_conditions = st.builds(
    BuiltCondition, st.sampled_from(["", "hand", "no_agent"]), check=st.none() | checks, hours=st.none() | hours
)


@given(built_conditions)
def test_a_built_condition_reads_back(built):
    assert BuiltCondition.read(built.source) == built


@settings(max_examples=40)
@given(hours, st.sampled_from([datetime(2027, 1, 4, tzinfo=UTC), datetime(2027, 3, 25, tzinfo=UTC)]))
def test_hours_hold_as_on_a_clock_in_their_zone_also_when_summer_time_starts(span, first_day):
    zone = ZoneInfo(span.zone)
    days = [first_day.date() + timedelta(days=number) for number in range(-1, 9)]
    stretches = []
    for day in days:
        start, end = datetime.combine(day, span.start), datetime.combine(day, span.end)
        if day.weekday() in span.days:
            stretches.append((start, end if end > start else end + timedelta(days=1)))
    edges = [datetime.combine(day, edge, zone) for day in days[1:-1] for edge in (span.start, span.end)]
    for now in [edge.astimezone(UTC) - timedelta(seconds=early) for edge in edges for early in (0, 1)]:
        local = now.astimezone(zone).replace(tzinfo=None)
        is_inside = any(start <= local < end for start, end in stretches)
        assert conditions.holds(span.source, made_up.call(now=now)) == (is_inside == span.is_inside), local


@pytest.mark.parametrize(
    "source",
    [
        'sql(args.a, "oracle").all_rows',
        'sql(args.a, "postgres").kind == "read" || true',
        '"" in sql(args.a, "postgres").tables',
        'has(args.b) && args.b != null && within(args.a, "/srv")',
        'within(args.a, "/srv") && within(args.b, "/srv")',
        'within(args.a, "\\q")',
        'now.getHours("UTC") >= 25',
        'now.getHours("UTC") >= 9 && now.getHours("Asia/Tokyo") < 17',
        'now.getHours("UTC") >= 22 || now.getHours("UTC") < 6 && count > 1',
        'now.getHours("UTC") >= 9 || count > 1',
        'now.getHours("UTC") >= 9 && ',
        "count > 5 + size(recent)",
    ],
)
def test_what_only_resembles_a_built_condition_is_not_read_as_one(source):
    assert BuiltCondition.read(source) is None


NIGHTS = Hours("Europe/Berlin", (4, 5), time(22), time(6, 30)).source
OFF_HOURS = Hours("UTC", WEEK[:5], time(9), time(17), is_inside=False).source


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"when": 'sql(args.q, "postgres").kind != "read"'}, "the SQL in q (PostgreSQL) may do more than read"),
        ({"when": 'sql(args.q, "mysql").kind in ["schema", "other"]'}, "changes the schema or is not understood"),
        ({"when": '"pay" in sql(args.q, "sqlite").tables'}, "names the table “pay”"),
        ({"when": '!within(args.path, "/srv")'}, "When path is outside the folder /srv, "),
        ({"when": NIGHTS}, "within Friday and Saturday, 22:00 to 06:30 the next day (Europe/Berlin)"),
        ({"when": OFF_HOURS}, "the time is outside Monday to Friday, 09:00 to 17:00 (UTC)"),
        ({"when": "total.amount > 5"}, "added up over the requester's calls in the last 24 h, is more than 5"),
        ({"when": "count > 5", "per": "everyone", "window": timedelta(7)}, "of everyone's calls in the last 7 days"),
        ({"when": "count > 1 + 1", "per": "args.id"}, "Its condition counts all calls with the same id in the last"),
        ({"fallback": True}, "is denied. As a fallback, it gives way"),
        ({"enabled": False}, "is denied. This rule is switched off."),
    ],
)
def test_a_rule_is_said_in_plain_words(fields, words):
    assert words in sentence(Rule(effect="deny", **fields))
