import csv
import io
import json
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync

from chatapp.audit import chain
from chatapp.calls.models import Call, Run
from chatapp.calls.review import activity
from chatapp.lib import exports
from chatapp.web.views import activity as views
from tests.audit.conftest import CARD, on_sqlite, paid_by_card, sql
from tests.fakes.provider import Say, Tool
from tests.people import lookup


@async_to_sync
async def pieces(reply):
    assert reply.status_code == 200 and reply.is_async
    return [piece async for piece in reply.streaming_content]


def table(reply):
    return list(csv.DictReader(io.StringIO(b"".join(pieces(reply)).decode("utf-8-sig"))))


def tools(person, query=""):
    return [row["tool"] for row in person.get(f"activity?{query}")["items"]]


def test_filters_narrow_the_page_the_api_and_the_exports_alike(shop, refunded):
    shop.propose(lookup, Say("Found."))
    shop.propose(paid_by_card)
    Call.objects.filter(tool="refund_order").update(created_at=datetime(2020, 3, 1, 23, 59, 59, tzinfo=UTC))
    everything, browser = ["charge", "get_order", "refund_order"], shop.browser("support")
    for query, expected in {
        "": everything,
        "q=Refund+Order": ["refund_order"],
        "q=1042": ["get_order", "refund_order"],
        f"q={refunded['id']}": ["refund_order"],
        "q=%25": [],
        "state=pending": ["charge"],
        "server=+STORE": everything,
        "server=other": [],
        "tool=get_order": ["get_order"],
        "requester=Support": everything,
        "requester=admin": [],
        "decided_by=finance-1": ["refund_order"],
        "since=2020-03-01&until=2020-03-01": ["refund_order"],
        "since=2020-03-02&until=9999-12-31&state=succeeded": ["get_order"],
    }.items():
        assert tools(shop.support, query) == expected, query
        assert [card.call.tool for card in browser.get(f"/activity/?{query}").context["cards"]] == expected
        assert [row["tool"] for row in table(browser.get(f"/activity/export/?{query}"))] == expected
    assert [tools(each) for each in (shop.finance, shop.outsider, shop.admin)] == [["refund_order"], [], everything]
    [line] = b"".join(pieces(shop.finance.request("GET", "activity/export", None))).splitlines()
    assert set(row := json.loads(line)) == set(activity.COLUMNS)
    assert (row["approved_by"], row["arguments"]["amount"], len(row["decisions"])) == ("finance-2, finance-1", 600, 3)

    for query, words in {
        "since=01/02/2026": "year-month-day",
        "since=2026-02-02&until=2026-02-01": "is after the last",
        "state=done": "done is not one of",
    }.items():
        for path in ("/activity/", "/activity/export/"):
            assert ((reply := browser.get(f"{path}?{query}")).status_code, words in reply.text) == (422, True)
        assert shop.support.request("GET", f"activity?{query}", None).status_code == 422
    assert "must be jsonl or csv" in browser.get("/activity/export/?format=xlsx").text


def test_an_admin_sees_every_call_but_no_chat_result_or_sensitive_value(shop, monkeypatch):
    chat, call = shop.propose(paid_by_card, Say("the-answer"))
    shop.support.approve(call, reason=f"{CARD} is mine", arguments={"card_number": "5500005555555559", "memo": "77123"})
    shop.support.wait(chat)
    admin, support, record = shop.browser("admin"), shop.browser("support"), f"/activity/{call['id']}/"
    seen = admin.get("/activity/").text + admin.get(record).text + json.dumps(shop.admin.get("activity"))
    for browser in (admin, support):
        seen += "".join(str(pieces(browser.get(f"/activity/export/?format={kind}"))) for kind in exports.TYPES)
    hidden = [CARD, "5500005555555559", "the-result", "the-answer", "Refund order 1042", chat["id"]]
    assert "77123" in seen and [text for text in hidden if text in seen] == []
    assert "5500005555555559" in support.get(record).text
    assert shop.browser("outsider").get(record).status_code == 404

    found = [tools(shop.support, "q=550000"), tools(shop.admin, "q=550000"), tools(shop.admin, "q=77123")]
    assert found == [["charge"], [], ["charge"]]
    monkeypatch.setattr(activity, "MOST_TO_MASK", 0)
    assert "add another filter" in admin.get("/activity/?q=77123").text


def test_a_complaint_about_a_sensitive_field_does_not_quote_it_to_an_admin(shop):
    _, call = shop.propose(Tool("store", "charge", {"card_number": 737}), Say("It failed."))
    [row] = shop.admin.get("activity")["items"]
    assert "737" in call["note"] and row["note"] == "The arguments do not fit the tool at “card_number”"


def test_what_a_model_wrote_stays_text_on_pages_and_in_a_spreadsheet(shop):
    shop.propose(Tool("store", "echo", {"text": "<img src=x>\u202e"}))
    Call.objects.update(tool="=1+1")
    browser = shop.browser("support")
    for path in ("/activity/", f"/activity/{Call.objects.get().pk}/"):
        assert "&lt;img src=x&gt;\\u202e" in (page := browser.get(path).text) and "\u202e" not in page
    [row] = table(browser.get("/activity/export/"))
    assert (row["tool"], json.loads(row["arguments"])) == ("'=1+1", {"text": "<img src=x>\u202e"})


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_a_cell_that_could_be_a_formula_exports_as_text(text):
    _, line = exports.lines("csv", ["a", "b"], [{"a": text, "b": "x;=1"}])
    assert line.startswith("\"'") and line.endswith(',"x;\'=1"\r\n')


def test_many_calls_are_paged_and_streamed_without_a_query_for_each(shop, django_assert_max_num_queries):
    run = Run.objects.create(kind=Run.Kind.HAND)
    Call.objects.bulk_create(Call(run=run, tool=f"t{n}", state="failed", position=n) for n in range(450))
    admin = shop.browser("admin")
    with django_assert_max_num_queries(20):
        page = admin.get("/activity/?state=failed&page=2")
    assert page.context["cards"][0].call.tool == "t399" and "?state=failed&amp;page=3" in page.text
    with django_assert_max_num_queries(10):
        sent = pieces(admin.get("/activity/export/?format=jsonl"))
    assert [piece.count(b"\n") for piece in sent] == [200, 200, 50]


def test_admins_alone_see_the_log_and_the_state_of_the_chain(shop, refunded, monkeypatch):
    admin, head = shop.browser("admin"), chain.head()
    assert "Every row was checked" in (page := admin.get("/activity/log/").text) and str(head) in page
    assert table(admin.get("/activity/log/export/"))[-1]["hash"] == head.hash
    for path in ("/activity/log/", "/activity/log/export/"):
        assert shop.browser("finance-1").get(path).status_code == 403
    sql("UPDATE audit_entry SET action = 'other' WHERE id = 3")
    assert "Audit row 3 was altered" in admin.get("/activity/log/").text
    monkeypatch.setattr(views, "VERIFIED_ON_SIGHT", 5)
    assert f"whole from row {head.row - 4} on" in admin.get("/activity/log/").text
    sql("UPDATE audit_entry SET at = %s WHERE id = %s", on_sqlite("never", otherwise="infinity"), head.row)
    assert f"Audit row {head.row} was altered" in admin.get("/activity/log/").text
