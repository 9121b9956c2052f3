"""Counts, costs, stored pieces and trims, without a provider."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.chats.traces import requests
from chatapp.chats.traces.models import Piece
from chatapp.engine.request.context import trim
from chatapp.providers.sizes import tokens_in
from chatapp.usage import prices
from chatapp.usage.models import Charge
from chatapp.usage.months import Month

USAGE = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 100}


@pytest.mark.parametrize(
    ("usage", "rates", "cost", "estimate"),
    [
        (USAGE, (2, "0.5", 8), "0.0022", None),
        (USAGE, (2, None, 8), None, "0.0028"),
        (USAGE, (2, None, None), None, None),
        ({"input_tokens": 1000.0, "output_tokens": 100}, (2, None, 8), "0.0028", None),
        ({**USAGE, "input_tokens_details": {"cached_tokens": 5000}}, (2, "0.5", 8), "0.0028", None),
        ({}, (0, 0, 0), "0", None),
        *(
            ({"input_tokens": count, "output_tokens": count}, (2, 1, 8), None, "0.00018")
            for count in (None, 0, -5, "12", True, 1.5, 10**30, [])
        ),
    ],
)
def test_a_cost_is_known_only_from_counts_and_prices(usage, rates, cost, estimate):
    def money(figure):
        return None if figure is None else Decimal(figure)

    charge = Charge(expected_tokens=50, **prices.counts_in(usage))
    charge.input_price, charge.cached_input_price, charge.output_price = map(money, rates)
    assert prices.cost_of(charge, 10) == (money(cost), money(estimate))


def test_a_small_amount_never_reads_as_zero(settings):
    amounts = ["0", "0.000012345", "0.0042", "0.05", "0.996", "1234.5"]
    shown = ["$0.00", "$0.000012", "$0.0042", "$0.05", "$1.00", "$1,234.50"]
    assert [prices.money(Decimal(amount)) for amount in amounts] == shown
    settings.CURRENCY = "CHF"
    assert (prices.money(Decimal(3)), prices.money(None)) == ("CHF\u00a03.00", "unknown")


def test_months_follow_each_other():
    december = Month.parse(" 2026-12 ")
    assert (str(december.next), december.next.previous, len(Month.parse("2028-2").days)) == ("2027-01", december, 29)


@pytest.fixture
def chat(db):
    return Conversation.objects.create(owner=User.objects.create(username="support")).pk


def test_a_request_comes_back_from_its_pieces(chat):
    values = st.recursive(st.none() | st.integers() | st.sampled_from(["", "é", "[]"]), st.lists, max_leaves=5)

    @settings(max_examples=30)
    @given(st.dictionaries(st.sampled_from("abc"), values | st.lists(values, min_size=70, max_size=90)))
    def check(body):
        assert json.dumps(requests.load(chat, requests.store(chat, body))) == json.dumps(body)

    check()


@pytest.mark.parametrize("entry", [lambda number: number, lambda number: "yes", lambda number: number % 3])
@pytest.mark.parametrize("dropped", [0, 1])
def test_a_long_list_that_grows_or_slides_adds_only_its_edges(chat, entry, dropped):
    def stored():
        return sum(map(len, Piece.objects.values_list("text", flat=True)))

    entries = [entry(number) for number in range(2010)]
    requests.store(chat, {"input": entries[:2000]})
    before = stored()
    for step in range(1, 6):
        requests.store(chat, {"input": entries[step * dropped : 2000 + 2 * step]})
    assert (stored() - before) / 5 < 5000  # 2,000 references alone would be 70,000


def turn(number, sizes):
    said, *results = sizes
    items = [{"type": "message", "role": "user", "content": f"{number} " + "m" * said}]
    for position, size in enumerate(results):
        key = f"{number}-{position}"
        items += [
            {"type": "mcp_approval_request", "id": key},
            {"type": "mcp_approval_response", "approval_request_id": key, "approve": True},
            {"type": "mcp_call", "approval_request_id": key, "output": "r" * size},
        ]
    return items


@given(
    st.lists(st.lists(st.sampled_from([1, 150, 900, 20_000]), min_size=1, max_size=4), min_size=1, max_size=8),
    st.integers(-100, 8000),
)
def test_a_trim_fits_or_is_the_least_and_parts_no_call_from_its_approval(sizes, room):
    turns = [turn(number, each) for number, each in enumerate(sizes)]
    kept = trim(turns, room, room * 3 // 4)
    whole = [item for items in turns[kept.left_out :] for item in items]

    def outline(items):
        return [{key: value for key, value in item.items() if key not in ("content", "output")} for item in items]

    assert outline(kept.items) == outline(whole)
    assert turns[-1][0] in kept.items
    assert kept.shortened == sum(item != original for item, original in zip(kept.items, whole, strict=True))
    assert tokens_in(kept.items) <= room or kept.is_least
    assert tokens_in(turns) > room or (kept.left_out, kept.shortened) == (0, 0)
