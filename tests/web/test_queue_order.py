"""The calls above and below the one in view, and the link of a notice."""

import pytest
from django.contrib.auth.models import Group
from django.http import QueryDict

from chatapp import live
from chatapp.calls.models import Call
from chatapp.web.live.page import LivePage
from chatapp.web.presenters import paging
from tests.fakes.provider import Tool, Use
from tests.people import refund_of


@pytest.fixture
def urls(direct, monkeypatch):
    """Of five waiting calls from two turns, two to a page."""
    monkeypatch.setattr(paging, "SIZE", 2)
    direct.provider.script(Use(*map(refund_of, (1, 2, 3))), Use(*map(refund_of, (4, 5))))
    calls = [*direct.support.ask()["calls"], *direct.support.ask()["calls"]]
    return [f"/calls/{call['id']}/" for call in calls]


def walk(browser, url, way):
    """Each call's path, and the number of the page that lists it."""
    while url:
        context = browser.get(url).context
        assert context["call_id"] in [card.call.pk for card in context["rows"]]
        yield url.partition("?")[0], context["page"].number
        url = context[way]


def test_next_and_previous_cross_pages_in_the_order_of_each_tab(direct, urls):
    browser, pages = direct.browser("finance-1"), [1, 1, 2, 2, 3]
    assert list(walk(browser, urls[0], "next_url")) == list(zip(urls, pages, strict=True))
    assert [url for url, _ in walk(browser, urls[-1], "previous_url")] == urls[::-1]
    for call in direct.finance.queue():
        direct.finance.deny(call)
    assert list(walk(browser, f"{urls[-1]}?tab=decided", "next_url")) == list(zip(urls[::-1], pages, strict=True))


def test_calls_of_one_moment_follow_each_other(direct, urls):
    first = Call.objects.first()
    Call.objects.filter(run=first.run).update(created_at=first.created_at)
    assert [url for url, _ in walk(direct.browser("finance-1"), urls[0], "next_url")] == urls


def test_a_notices_link_shows_an_admin_no_sensitive_value_and_an_outsider_nothing(direct):
    async def open_account(name: str, password: str) -> str:
        return "Opened"

    direct.ledger.add_tool(open_account)
    _, call = direct.propose(Tool("store", "open_account", {"name": "Front desk", "password": "line one\nsesame\n"}))
    page = direct.browser("admin").get(f"/calls/{call['id']}/", follow=True)
    assert "Front desk" in page.text and "It waits for support" in page.text
    assert "sesame" not in page.text and "line break" not in page.text
    assert direct.browser("outsider").get(f"/calls/{call['id']}/").status_code == 404


def test_an_admin_who_settles_a_stranded_call_is_told_so_and_can_go_on(direct, urls, monkeypatch):
    call = direct.finance.queue()[1]
    direct.ledger.drop_next()
    direct.finance.approve(call)
    direct.settle()
    Group.objects.get(name="Finance").user_set.clear()
    admin, published = direct.browser("admin"), []
    page = LivePage(admin.session.session_key, QueryDict(f"tab=&call={call['id']}"))
    followed = page.admit()
    assert "It did not run" in page.update({"calls"}, set()).html

    monkeypatch.setattr(live, "publish", lambda topic, kind, **_: published.append((topic, kind)))
    assert admin.post(f"{urls[1]}settle/", {"ran": "yes"}).status_code == 204
    assert {(topic, "calls") for topic in followed} & set(published)
    assert "no longer needs you" in page.update({"calls"}, set()).html
    assert direct.support.get(f"calls/{call['id']}")["result"] == ""
