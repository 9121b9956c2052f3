"""The `tests` of an `apply` file."""

import json
from datetime import UTC, datetime

import pytest

from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration, listings
from chatapp.operations.config.apply import apply
from chatapp.policy import conditions
from chatapp.policy.models import Rule
from chatapp.servers.models import Server, Tool
from tests.operations.as_code import CAP, READS, STORE, declared, refund
from tests.operations.test_apply_lock import watch

ASK = {**CAP, "effect": "ask", "reviewers": "Finance"}


def read_test(lines, environment=None):
    text = f"tests:\n- user: support\n  server: store\n  tool: echo\n  expect: Ask\n  {lines}\n"
    return declaration.read(text.encode(), environment or {}).tests[0]


def test_arguments_have_their_json_types_and_nothing_is_dropped():
    written = """{N: 640, t: "640", f: -1.5e3, tag: !!str 7, yes: True, no: no, none: null, gone: , word: "null",
      empty: "", list: ["", ~, [], {}], day: 2027-01-04, " Key-1 ": " x ", hex: 0x10, args: [1], face: "\\ud83d\\ude00",
      home: "${'$'}{HOME}", filled: "$${N}"}"""
    expected = {"N": 640, "t": "640", "f": -1500.0, "tag": "7", "yes": True, "no": "no", "none": None, "gone": None}
    expected |= {"word": "null", "empty": "", "list": ["", None, [], {}], "day": "2027-01-04", " Key-1 ": " x "}
    expected |= {"hex": 16, "args": [1], "face": "😀", "home": "${HOME}", "filled": "$5"}
    assert json.dumps(read_test(f"arguments: {written}", {"N": "5"}).arguments) == json.dumps(expected)


@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-04 08:30",
        "2027-01-04T08:30:00Z",
        "2027-1-4 8:30 utc",
        "2027/01/04 09:30 +01:00",
        "2027-01-04 03:30:00-05:00",
        "2027-01-04  9:30 europe/berlin",
    ],
)
def test_a_time_is_read_as_people_type_it(typed):
    assert read_test(f"at: {typed}").at == datetime(2027, 1, 4, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("at: 01/02/2027 09:30", "at: Give a time such as"),
        ("at: 22:30", "at: Give a time such as"),
        ("at: 2027-01-04 09:30 Berlin", "“Berlin” is not the name of a time zone"),
        ("earlier: [{at: yesterday}]", "as in 2h ago"),
        ("arguments: [1]", "not a JSON object"),
        ("arguments: {n: .inf}", "not finite"),
        ("arguments: {n: 0.12345678901234567890}", "more digits"),
        ("arguments: " + "{a: " * 40 + "}" * 40, "32 levels"),
        ("arguments: {path: '${HOME}'}", "For the characters"),
        ("agent: bot\n  origin: chat", "agent goes with origin: agent"),
    ],
)
def test_a_test_that_cannot_be_read_is_named(lines, words):
    with pytest.raises(Refused, match=words):
        read_test(lines)


def test_tests_see_the_files_users_rules_times_and_earlier_calls(db, tmp_path):
    night = {**CAP, "name": "Night", "when": 'now.getHours("Europe/Berlin") >= 22 || agent == "bot"'}
    day = {"at": "2027-01-04 12:00"}
    tests = [
        refund(300, "ask", reviewers=[], **day),
        refund(300, "ask", reviewers="finance", earlier=[{"user": "finance-1", "at": "47h ago"}], **day),
        refund(300, "ask", reviewers=[], earlier=[{"at": "2027-01-02 11:00"}], **day),
        refund(300, "ask", reviewers=[], earlier=[{"arguments": {"order_id": 2, "amount": 300}}], **day),
        refund(1, "deny", at="2027-01-04 21:30"),
        refund(1, "deny", agent="bot", **day),
    ]
    report = apply(declared(tmp_path, rules=[{**ASK, "per": "args.order_id", "window": "2d"}, night], tests=tests))
    assert (report[-1], Rule.objects.count(), Tool.objects.count()) == ("tests: 6 passed", 2, 0)


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_file_whose_tests_fail_changes_nothing_and_says_why(db, tmp_path, dry_run):
    tests = [
        refund(600, "deny", name="Large"),
        refund(600, "ask", reviewers="Legal"),
        refund(1, "ask", reviewers="Finance"),
        refund(1, "ask", user="nobody"),
        refund(1, "ask", server="shop"),
        refund(1, "deny", tool="refund_ordr"),
        refund("1", "ask"),
        refund(1, "ask", earlier=[{"arguments": {"order_id": 1, "amont": 1}}]),
        refund(1, "ask", at="2027-01-04", earlier=[{"at": "2027-01-05"}]),
    ]
    with pytest.raises(Refused) as refusal:
        apply(declared(tmp_path, rules=[ASK], tests=tests), dry_run=dry_run)
    expected = [
        "test “Large”: Expected deny, but got ask (Finance). “Cap” decided: Its condition holds.",
        "test 2 (support, store/refund_order): Expected ask (Legal), but got ask (Finance).",
        "got ask (the requester). No rule applies. “Cap” did not: Its condition does not hold.",
        "There is no user “nobody”.",
        "There is no shared server “shop”.",
        "has no tool “refund_ordr”. Did you mean “refund_order”?",
        "do not fit the tool at “amount”",
        "Earlier call 1: ",
        "It comes after the test's own call",
    ]
    for words, line in zip(expected, str(refusal.value).splitlines(), strict=True):
        assert words in line
    assert (Server.objects.count(), Rule.objects.count(), Entry.objects.count()) == (0, 0, 0)


def test_a_call_that_would_not_reach_the_rules_is_denied(db, tmp_path):
    servers = [{**STORE, "groups": ["Finance"]}]
    with pytest.raises(Refused, match=r"\Afailed: test 2 .* got deny\. support cannot use this server\.\Z"):
        apply(declared(tmp_path, servers=servers, tests=[refund(1, "ask", user="finance-1"), refund(1, "ask")]))


def test_only_tests_make_it_list_a_new_server_and_nothing_slow_holds_the_lock(
    transactional_db, tmp_path, ledger, monkeypatch
):
    servers = [{"label": "store", "url": ledger.url, "token": ledger.token}]
    apply(declared(tmp_path, servers=servers), dry_run=True)
    assert ledger.listings == 0
    slow = [watch(monkeypatch, listings, "fetch"), watch(monkeypatch, conditions, "holds")]
    assert apply(declared(tmp_path, servers=servers, tests=[refund(600, "deny")]))[-1] == "tests: 1 passed"
    assert (ledger.listings, ledger.calls, list(map(set, slow))) == (1, [], [{False}, {False}])
    with ledger.down(), pytest.raises(Refused, match=r"It needs the tools of store\. It could not be listed"):
        apply(declared(tmp_path, servers=servers, tests=[refund(600, "deny")]))


def test_stored_tools_and_rules_count_and_pruned_rules_do_not(db, tmp_path):
    apply(declared(tmp_path))
    Tool.objects.create(server=Server.objects.get(), name="refund_order", input_schema={"additionalProperties": True})
    (tmp_path / "store.json").write_text("not read")
    Rule.objects.update(when="")
    without_cap = declared(tmp_path, rules=[READS], tests=[refund(600, "deny")])
    assert apply(without_cap)[-1] == "tests: 1 passed"
    with pytest.raises(Refused, match="No rule applies"):
        apply(without_cap, prune=True)
    assert Rule.objects.count() == 2


def test_an_earlier_call_takes_what_it_leaves_out_from_the_test_and_is_in_its_chat(db, tmp_path):
    after_a_read = {**CAP, "name": "After a read", "when": '"store/get_order" in chat.tools'}
    lookup = {"tool": "get_order", "arguments": {"order_id": 1}}
    tests = [
        refund(1, "ask", reviewers="Finance", earlier={"arguments": {"amount": 900}, "origin": "agent"}),
        refund(1, "deny", earlier=[lookup]),
        refund(1, "ask", earlier=[{**lookup, "user": "finance-1"}, {**lookup, "origin": "hand"}]),
    ]
    assert apply(declared(tmp_path, rules=[ASK, after_a_read], tests=tests))[-1] == "tests: 3 passed"


@pytest.mark.parametrize("slip", [{"tool": "refund_ordr"}, {"tool": "*", "when": 'tool == "refund_ordr"'}])
def test_a_misspelt_tool_is_named_once_the_tests_have_listed_its_server(db, tmp_path, slip):
    report = apply(declared(tmp_path, rules=[{**CAP, **slip}], tests=[refund(1, "ask")]))
    assert ([line for line in report if "refund_ordr" in line] != [], Tool.objects.count()) == (True, 0)
