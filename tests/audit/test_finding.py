"""Whatever words a row of Activity shows find it."""

import html
import re
from urllib.parse import urlencode

import pytest
from django.utils.html import strip_tags
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Run
from chatapp.calls.review import activity
from chatapp.lib.text import reveal
from chatapp.web.presenters.argument_rows import summarize
from tests.audit.conftest import CARD, paid_by_card
from tests.audit.test_activity import table
from tests.fakes.provider import Say, Tool
from tests.people import lookup, refund, refund_of


def found(team, username, **filters):
    """The page, the API and the export must agree."""
    browser, query = team.browser(username), urlencode(filters)
    on_page = [str(card.call.pk) for card in browser.get(f"/activity/?{query}").context["cards"]]
    by_api = [row["id"] for row in team.person(username).get(f"activity?{query}")["items"]]
    assert on_page == by_api == [row["id"] for row in table(browser.get(f"/activity/export/?{query}"))], query
    return on_page


@pytest.mark.parametrize("username", ["support", "admin"])
def test_a_call_is_found_as_a_person_would_ask_for_it(shop, username):
    _, small = shop.propose(refund_of(450.5))
    _, large = shop.propose(Tool("store", "refund_order", {"order_id": 7, "amount": 1450.55}))
    _, whole = shop.propose(Tool("store", "refund_order", {"order_id": 8, "amount": 1200, "reason": "Zu spät"}))
    _, read = shop.propose(lookup, Say("Found."))
    for search, calls in {
        "order 1042": [read, small],
        "#1042": [read, small],
        "1042 refund": [small],
        "450.50": [small],
        "$450.50": [small],
        "450,50": [small],
        "1,200.00": [whole],
        "120.00": [],
        "SPÄT": [whole],
        "Waiting for Finance": [whole, large],
        "allowed by reads": [read],
        "ran": [read],
        "order 1042 zeppelin": [],
    }.items():
        assert found(shop, username, q=search) == [call["id"] for call in calls], search
    for tool, calls in {"Refund order": [whole, large, small], "get ORDER": [read], "Refund": []}.items():
        assert found(shop, username, tool=tool) == [call["id"] for call in calls], tool


def test_a_call_is_found_by_who_settled_it(direct):
    _, call = direct.propose(refund)
    direct.ledger.drop_next()
    direct.finance.approve(call)
    direct.settle()
    assert direct.finance_2.post(f"calls/{call['id']}/settle", ran=True).status_code == 200
    by = [found(direct, "support", decided_by=name) for name in ("finance-1", "Finance-2", "finance", "support")]
    assert by == [[call["id"]], [call["id"]], [], []]


def test_other_words_beside_it_do_not_let_an_admin_spell_out_a_masked_value(shop):
    _, call = shop.propose(paid_by_card)
    for search in (f"charge {CARD[:8]}", f"77123 {CARD[:8]}", f"{CARD}.00", f"Waiting #{CARD}"):
        assert (found(shop, "support", q=search), found(shop, "admin", q=search)) == ([call["id"]], []), search
    assert found(shop, "admin", q="charge order 77123") == [call["id"]]


@pytest.mark.parametrize("username", ["finance-1", "admin"])
def test_each_part_of_each_row_finds_its_call(shop, refunded, username):
    shop.propose(lookup, Say("Found."))
    shop.propose(refund_of(700))
    shop.finance.approve(shop.propose(refund_of(800))[1])
    shop.finance.deny(shop.propose(refund_of(900))[1])
    shop.settle()
    viewer, browser = User.objects.get(username=username), shop.browser(username)

    def check_rows():
        rows = re.findall(r'past-call" href="/activity/([\w-]+)/">(.*?)</a>', browser.get("/activity/").text, re.DOTALL)
        assert len(rows) >= 4
        for pk, row in rows:
            parts = [html.unescape(strip_tags(line.replace("><", "> <"))).strip() for line in row.strip().splitlines()]
            for search in [*parts, " ".join(parts)]:
                assert activity.find(viewer, activity.Filters(q=search)).filter(pk=pk).exists(), search

    check_rows()
    for state in Call.State.values:
        Call.objects.filter(pk=refunded["id"]).update(state=state)
        page = browser.get(f"/activity/?q={refunded['id']}")
        search = page.context["cards"][0].look["word"]
        assert activity.find(viewer, activity.Filters(q=search)).filter(pk=refunded["id"]).exists(), search


def test_the_longest_and_oddest_searches_are_answered(shop):
    shop.propose(refund)
    many = " ".join(chr(0x400 + number) for number in range(100))
    for search in (many, "99:99", "\\ud800 \\u0000 \\u{10ffff}", "0 of 999", '"" NOT *', "9" * 200, "(?:ü"):
        assert found(shop, "admin", q=search) == [], search


TEXTS = st.text('aZÄüжЖ中 \n\t\u200b"\\/%_.,#(*[-09', max_size=8)
VALUES = TEXTS | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.lists(TEXTS, max_size=2)


@pytest.mark.django_db
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.from_regex(r"[a-cA-C]{1,4}([_.-]{0,2}[a-cA-C1]{1,4}){0,2}", fullmatch=True),
    st.dictionaries(TEXTS, VALUES, max_size=2),
)
def test_any_title_and_any_summary_find_their_call(tool, arguments):
    user, _ = User.objects.get_or_create(username="support")
    call = Call(run=Run.objects.create(kind=Run.Kind.HAND), requester=user, tool=tool, state="failed")
    call.set_arguments(arguments)
    call.save()
    assert call in activity.find(user, activity.Filters(q=f"{reveal(call.title)} {summarize(arguments)}"))
    assert call in activity.find(user, activity.Filters(tool=call.title))
