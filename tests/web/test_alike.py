"""The queue's table of alike calls."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chatapp.calls.models import Call, Decision
from chatapp.calls.review import bulk
from chatapp.web.presenters import alike_columns
from tests.fakes.provider import Tool, Use
from tests.people import REFUNDS, refund_of


def wait(team, *tools):
    team.provider.script(Use(*tools))
    return team.support.ask()["calls"]


def address():
    return f"/approvals/alike/{Call.objects.first().server_id}/?tool=refund_order"


@pytest.fixture
def table_of(direct):
    """The page for waiting calls that have these arguments."""

    def show(*arguments):
        for call, given in zip(wait(direct, *map(refund_of, range(len(arguments)))), arguments, strict=True):
            Call.objects.filter(pk=call["id"]).update(arguments_json=json.dumps(given))
        return direct.browser("finance-1").get(address())

    return show


def sums(page):
    return {column.name: column.sums for column in page.context["columns"] if column.sums}


def odd_ones(page):
    rows = enumerate(page.context["rows"])
    return {(at, cell.column.name): cell.odd for at, row in rows for cell in row.cells if cell.odd}


def test_the_queue_leads_to_a_table_of_only_the_calls_that_wait_for_this_person(direct):
    direct.declare(rules=[{**REFUNDS, "approvals": 2}, {**REFUNDS, "name": "Echoes", "tool": "echo"}])
    calls = wait(direct, *map(refund_of, (1, 2, 3)), Tool("store", "echo", {"text": "Hello"}))
    direct.finance.approve(calls[0])
    browser = direct.browser("finance-1")
    [group] = browser.get("/approvals/").context["groups"]
    assert (group.count, group.url) == (2, address())
    assert [row.given["amount"] for row in browser.get(group.url).context["rows"]] == [2, 3]
    assert not browser.get(f"{group.url}&requester=admin").context["rows"]
    for username in ("support", "outsider", "admin"):
        assert "No call of this tool needs you" in direct.browser(username).get(group.url).text


def test_sums_are_exact_and_leave_out_ids(table_of):
    page = table_of(*({"order_id": 7 + n, "amount": amount, "items": 1000} for n, amount in enumerate([0.1, 0.2, 2])))
    assert sums(page) == {"amount": ["2.30"], "items": ["3,000"]}


def test_currencies_are_summed_and_compared_apart(table_of):
    amounts = [("10.10", "EUR"), ("11", "EUR"), ("12", "EUR"), ("9000", "JPY"), ("8000", "JPY")]
    page = table_of(*({"amount": amount, "currencyCode": unit} for amount, unit in amounts), {"amount": 1})
    assert sums(page) == {"amount": ["33.10 EUR", "17,000 JPY", "1 (no unit)"]}
    assert odd_ones(page) == {(5, "currencyCode"): "Missing"}


@pytest.mark.parametrize("name", ["asset_id", "assetNumber", "currency_rate"])
def test_an_id_a_number_or_a_rate_is_no_unit(table_of, name):
    page = table_of(*({name: 100 + n, "amount": amount} for n, amount in enumerate([10, 11, 12, 900])))
    assert (sums(page), odd_ones(page)) == ({"amount": ["933"]}, {(3, "amount"): "High"})


def test_too_many_units_have_no_sum_but_still_their_outliers(table_of):
    amounts = [10, 11, 12, 13, 14, 15, 9000]
    page = table_of(*({"asset": f"A{n}", "amount": amount} for n, amount in enumerate(amounts)))
    assert (sums(page), odd_ones(page)) == ({}, {(6, "amount"): "High"})


def test_an_unreadable_value_is_marked_and_the_sum_says_that_it_is_left_out(table_of):
    page = table_of(*({"amount": amount} for amount in ["10", "11", "12", "13", "14", "9,000", "90000"]))
    assert odd_ones(page) == {(5, "amount"): "Not counted", (6, "amount"): "High"}
    assert (sums(page), ">1 not counted<" in page.text) == ({"amount": ["90,060"]}, True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"amount": 5, "quantity": 3, "currency": "EUR"}, {"amount": ["10 EUR"], "quantity": ["6"]}),
        ({"tax": 5, "total_weight": 3, "currency": "EUR", "unit": "kg"}, {"tax": ["10 EUR"], "total_weight": ["6 kg"]}),
        ({"price": 5, "amount": 3, "unit": "kg"}, {"price": ["10"], "amount": ["6 kg"]}),
    ],
)
def test_currencies_go_with_money_and_measures_with_the_rest(table_of, arguments, expected):
    assert sums(table_of(arguments, arguments)) == expected


def test_the_table_says_when_a_server_is_a_personal_one(direct):
    direct.own_server("support", "mine")
    direct.declare(rules=[{"name": "All", "effect": "ask", "reviewers": "Finance"}])
    wait(direct, *(Tool("mine", "refund_order", {"order_id": n, "amount": 5}) for n in (1, 2)))
    assert "This is support's own server" in direct.browser("finance-1").get(address()).text


@pytest.mark.parametrize(
    ("name", "value", "is_added"),
    [
        *((name, 1, False) for name in ("id", "orderId", "userid", "invoice_number", "order", "year", "currency")),
        *((name, 1, True) for name in ("amount_paid", "unit_price", "number_of_seats", "units", "amount_cents")),
        ("amount", True, False),
        ("amount", "ten", False),
        ("amount", 1e300, False),
        ("reason", "12", False),
    ],
)
def test_what_is_added_up(name, value, is_added):
    assert bool(alike_columns.amounts_in(name, {0: value, 1: None})) == is_added


def test_the_odd_ones_are_marked_with_a_word(table_of):
    rows = [{"order_id": 1000 * n, "amount": 40 + n, "reason": "Late"} for n in range(6)]
    rows[1]["amount"], rows[2]["amount"], rows[3]["reason"], rows[4]["notify"] = 900, -41, "<b>Gift</b>", True
    page = table_of(*rows)
    marks = {(1, "amount"): "High", (2, "amount"): "Low", (3, "reason"): "Differs", (4, "notify"): "Extra"}
    assert odd_ones(page) == marks
    assert all(f">{word}<" in page.text for word in marks.values()) and "<b>Gift" not in page.text


def test_an_argument_without_a_column_is_still_shown(table_of):
    page = table_of(*({f"{letter}{n}": f"value-{letter}{n}" for n in range(6)} for letter in "abc"))
    assert len(page.context["columns"]) == 10
    assert all(f">value-{letter}{n}<" in page.text for letter in "abc" for n in range(6))


def test_a_call_that_must_be_opened_has_no_box_and_posting_its_tick_approves_nothing(direct):
    long = Tool("store", "refund_order", {"order_id": 1, "amount": 2, "reason": "x" * 500})
    ticks = [f"{call['id']}:1" for call in wait(direct, refund_of(1), long)]
    browser = direct.browser("finance-1")
    page = browser.get(address()).text
    assert (ticks[0] in page, ticks[1] in page, "too long for the table" in page) == (True, False, True)
    for bad in ([], [ticks[0], "nonsense"], ticks * 101):
        assert browser.post("/approvals/decisions/", {"decision": "approve", "call": bad}).status_code == 422
    assert not Decision.objects.exists()
    answer = browser.post("/approvals/decisions/", {"decision": "approve", "call": ticks}).text
    assert "You approved 1 call." in answer and "Open this call to approve it." in answer
    assert Decision.objects.get().call.arguments["amount"] == 1


def test_more_rows_take_no_more_queries_and_a_long_table_has_pages(direct, monkeypatch):
    direct.declare(rules=[{**REFUNDS, "approvals": 2, "when": "total.amount > 0", "window": "24h"}])
    browser = direct.browser("finance-1")

    def queries():
        browser.get(url := address())
        with CaptureQueriesContext(connection) as made:
            browser.get(url)
        return len(made)

    wait(direct, refund_of(1), refund_of(2))
    few = queries()
    for _ in range(2):
        wait(direct, *map(refund_of, range(3, 8)))
    assert queries() == few
    monkeypatch.setattr(bulk, "MOST_CALLS", 5)
    assert [len(browser.get(f"{address()}&page={number}").context["rows"]) for number in (1, 3, 9)] == [5, 2, 5]
