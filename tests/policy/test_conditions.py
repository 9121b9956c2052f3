import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.policy import conditions, reading
from chatapp.policy.editor.comparisons import NUMBER_TESTS, TEXT_TESTS, Comparison
from chatapp.policy.models import Rule
from chatapp.policy.totals import Scope
from chatapp.policy.verdicts import judge
from tests.policy import made_up


def facts(arguments, *before):
    other = made_up.earlier({"amount": 9999}, endpoint="elsewhere", server="bank", state="running")
    return made_up.call(arguments, [*map(made_up.earlier, before), other])


@pytest.mark.parametrize(
    ("source", "arguments", "expected"),
    [
        ("args.amount > 500", {"amount": 500.01}, True),
        ("args.amount > 99.5", {"amount": 250}, True),
        ("args.amount == 640", {"amount": 640.0}, True),
        ('args.to.endsWith("@example.com")', {"to": "a@example.com"}, True),
        ('args.env.lowerAscii() in ["prod", "live"]', {"env": "PROD"}, True),
        ('args["a b"].c == "args.x == 1"', {"a b": {"c": "args.x == 1"}}, True),
        ('"a" in args && 1 in args.a && !(1 in args.b) && r"x" == args.c', {"a": [1.0], "b": [], "c": "x"}, True),
        ('size(args.a) == 2 && type(args.a) == string && args.a != r"x"', {"a": "ab"}, True),
        ("has(args.force) && args.force == true", {}, False),
        ('sql(args.q, "sqlite").\n  kind == "read" && 1 in .args.a', {"q": "SELECT 1", "a": [1]}, True),
        ('args.a == """so.\nx == 1""" && args.b == r"\\a. b"', {"a": "so.\nx == 1", "b": "\\a. b"}, True),
        ('tool == "other" && args.id == 5', {"id": "five"}, False),
        ('args.note != null && args.note == "x"', {"note": None}, False),
        ("args.items.size() == 2 && args.items[0] != 3", {"items": [1, "b"]}, True),
    ],
)
def test_a_condition_has_its_plain_meaning(source, arguments, expected):
    assert conditions.holds(source, facts(arguments)) is expected


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        ("args.amount > 500", {}, "no usable “amount”"),
        ("args.order // the first\n  .amount == 640", {"order": {"amount": "640"}}, "expected a number"),
        ("args.amount > 500", {"amount": "640"}, "“>” does not work on text and a whole number"),
        ("args.amount > 500", {"amount": None}, "null"),
        ("args.amount > 500", {"amount": 10**30}, "too large"),
        ("args.amount == 640", {"amount": "640"}, "expected a number"),
        ("640 != args.amount", {"amount": "640"}, "expected a number"),
        ("args.order.id in [1, 2]", {"order": {"id": "1"}}, "expected a number"),
        ("args['env'] == 'prod'", {"env": ["prod"]}, "expected text"),
        ("args.force == true", {"force": "true"}, "expected true or false"),
        ("640 in args.a", {"a": ["640"]}, "expected a number"),
        ("args.a.exists(i, i.id == 640)", {"a": [{"id": "640"}]}, "expected a number"),
        ("args.a == 640u || args.a == 0x280 || args.a == .5", {"a": "640"}, "expected a number"),
        ("args.a in [ // it's\n 640]", {"a": "640"}, "expected a number"),
        ("args[args.password] > 1", {"password": "hunter2"}, "^something that it looks up is missing$"),
        ("args.a.matches(args.a)", {"a": "(hunter2"}, "^a regular expression is not valid$"),
        ('args.a.format([1]) == ""', {"a": "100%é"}, "^a value does not fit it$"),
        ("total.amount > 500", {"amount": "640"}, "no usable “amount”"),
        ("args.amount", {"amount": 1}, "true or false"),
        ("args.all.all(x, x)", {"all": [True] * 20_000}, "more than 10,000 steps"),
    ],
)
def test_a_condition_without_an_answer_says_why(source, arguments, cause):
    with pytest.raises(conditions.Unclear, match=cause):
        conditions.holds(source, facts(arguments))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("amount > 5", "“amount” is not known"),
        ("args.amount = 5", "at character 13"),
        ("count + 1", "true or false"),
        ("(" * 99 + "true" + ")" * 99, "recursion"),
        ("true || " * 300 + "true", "longer than 2,000"),
    ],
)
def test_what_is_no_condition_is_refused_with_its_cause(source, cause):
    with pytest.raises(conditions.Unclear, match=cause):
        conditions.parse(source)


def test_totals_are_exact_drop_signs_and_count_only_this_tool_here():
    call = facts({"amount": 0.1}, {"amount": -0.2}, {})
    assert conditions.holds("total.amount == 0.3 && count == 3", call)
    assert conditions.holds("sum(recent.filter(c, c.server == 'bank').map(c, c.args.amount)) == 9999", call)


def test_the_arguments_that_a_condition_names():
    source = "args.a > total.b && args['c d'] == 'args.e' && args.size() > recent[0].args.f"
    assert reading.fields(source) == ["a", "b", "c d"]


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)
numbers = st.integers(-(10**6), 10**6) | st.floats(-1e20, 1e20)
values = st.recursive(st.none() | st.booleans() | numbers | texts, st.lists, max_leaves=3)
comparisons = st.one_of(
    st.builds(Comparison, texts.filter(bool), st.sampled_from([*NUMBER_TESTS, "==", "!="]), numbers, st.booleans()),
    st.builds(Comparison, texts.filter(bool), st.sampled_from([*TEXT_TESTS, "==", "!="]), texts),
)


@given(comparisons)
def test_what_the_editor_writes_it_reads_back_and_cel_agrees(comparison):
    assert Comparison.read(comparison.source) == comparison
    if not comparison.summed:
        holds = conditions.holds(comparison.source, facts({comparison.field: comparison.value}))
        assert holds == (comparison.test not in (">", "<", "!="))


@given(comparisons, values, st.booleans())
def test_a_missing_or_mistyped_argument_never_gets_past_a_restriction_or_into_an_allowance(comparison, value, given):
    kinds = (str,) if isinstance(comparison.value, str) else (int, float)
    call = facts({comparison.field: value} if given and type(value) not in kinds else {})
    deny, allow = (Rule(effect=effect, when=comparison.source, server_id=1) for effect in ("deny", "allow"))
    deny.server = None
    assert (judge([deny], call).effect, judge([allow], call).effect) == ("deny", "ask")


@given(st.lists(st.sampled_from([*".a[]()'\"1\\é", "args", "==", "!=", " in ", "true", "&&", "sum", "total"])))
def test_any_text_is_a_condition_or_is_refused_in_words(pieces):
    with contextlib.suppress(conditions.Unclear):
        assert conditions.holds("".join(pieces), facts({"a": 1})) in (True, False)


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ('sql(args.a, "postgres").kind == "read"', "select 1", True),
        ('sql(args.a, "mysql").statements == 2', "select 1; select 2", True),
        ('sql(args.a, "sqlite").all_rows', "delete from pay", True),
        ('"pay" in sql(args.a, "postgres").tables', "select * from PAY", True),
        ('sql(args.a, "postgres").kind == "other"', "do $$ begin end $$", True),
        ('"pay" in sql(args.a, "postgres").tables', "do $$ begin end $$", "does not understand the SQL"),
        ('sql(args.a, "postgres").kind == "read"', 5, "expected SQL as text"),
        ('sql(args.a, "postgres").kind == "read"', "x" * 200_000, "the SQL is longer than"),
        ('within(args.a, "/srv/public")', "/srv/public/../hr/pay.txt", False),
        ('within(args.a, "/srv/public")', ["/srv/public/a", "/srv//public/./b"], True),
        ('within(args.a, "/srv/public")', "public/a", "path"),
        ('within(args.a, "/srv/public")', {"path": "/srv/public"}, "expected a path"),
        ('now.getHours("Asia/Tokyo") == 21 && now.getDayOfWeek("UTC") == 1', None, True),
        ("now.getHours(args.a) == 1", "Mars/Olympus", "a time zone is not known"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_sql_paths_and_time(source, value, expected):
    if isinstance(expected, bool):
        assert conditions.holds(source, facts({"a": value})) is expected
    else:
        with pytest.raises(conditions.Unclear, match=expected):
            conditions.holds(source, facts({"a": value}))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('sql(args.a, "tsql").kind == "read"', "“tsql” is not a dialect"),
        ('within(args["a)"], "srv")', "folder"),
        ('now.getHours("Europe/Berln") > 9', "“Europe/Berln” is not a time zone"),
    ],
)
def test_a_condition_that_could_never_have_an_answer_cannot_be_saved(source, cause):
    with pytest.raises(conditions.Unclear, match=cause):
        conditions.check(source)


@given(st.integers(-(10**20), 10**20), st.sampled_from(["{}", " {} ", "{}.0", "{}.00e0"]))
def test_a_number_has_one_key_however_it_is_written(number, spelling):
    key_of = Scope("args.order.id").key_of
    assert key_of({"order": {"id": number}}) == key_of({"order": {"id": spelling.format(number)}})
    assert key_of({"order": {"id": number}}) != key_of({"order": {"id": number + 1}})


@pytest.mark.parametrize("value", [None, True, "", " ", [1], {"a": 1}])
def test_what_is_neither_text_nor_a_number_is_no_key_and_matters_only_to_a_total(value):
    call, scope = facts({"id": value, "total": 5}), Scope("args.id")
    assert conditions.holds("args.total == 5 || count > 1", call, scope)
    with pytest.raises(conditions.Unclear, match=r"counts calls by args\.id"):
        conditions.holds("count > 1", call, scope)


@pytest.mark.parametrize("text", ["1e999999999999999999", "nan", "snan", "-inf", "9" * 5000])
def test_text_that_is_nearly_a_number_has_a_short_enough_key(text):
    assert 0 < len(Scope("args.id").key_of({"id": text})) <= len(text) + 8
