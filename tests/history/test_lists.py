import re
from datetime import UTC, datetime, timedelta

import pytest
from django.http import QueryDict
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.web.live.page import LivePage
from chatapp.web.presenters import chat_lists
from tests.fakes.provider import Use
from tests.people import refund


def headings(page):
    return re.findall(r'<p class="caption">(.*?)</p>\s*<a id="link-', page)


def test_chats_are_grouped_by_the_day_in_the_browsers_zone(direct, clock):
    now = datetime(2040, 3, 20, 3, tzinfo=UTC)
    clock.shift(now - timezone.now())
    owner, browser = User.objects.get(username="support"), direct.browser("support")
    for hours in (5, 24 * 3, 24 * 20, 24 * 60):
        Conversation.objects.create(owner=owner, updated_at=now - timedelta(hours=hours))
    for zone, first in [("Asia/Tokyo", "Today"), ("Europe/London", "Yesterday"), ("../nowhere", "Yesterday")]:
        browser.cookies["sayso_zone"] = zone
        assert headings(browser.get("/").text) == [first, "Previous 7 days", "Previous 30 days", "January 2040"]
    browser.cookies["sayso_zone"] = "America/Lima"
    assert "March 2040" in browser.get("/usage/").text  # its months are in UTC for everyone


def test_the_sidebar_and_the_list_show_each_chat_once_as_they_load(direct):
    owner, browser = User.objects.get(username="support"), direct.browser("support")
    made = Conversation.objects.bulk_create(
        Conversation(owner=owner, updated_at=timezone.now() - timedelta(hours=n * 20)) for n in range(100)
    )
    first, second, third = (browser.get(path).text for path in ("/", "/chats/older/?page=1", "/chats/older/?page=2"))
    ids = [str(chat.pk) for chat in made]
    assert re.findall(r'id="link-(.*?)"', first + third) == ids
    assert ["data-more" in page for page in (first, second, third)] == [True, True, False]
    assert len(set(headings(first + third))) == len(headings(first + third))
    pages = [browser.get(f"/chats/?page={n}", headers={"HX-Request": "true"}).text for n in (1, 2, 3)]
    assert re.findall(r'id="pin-(.*?)"', "".join(pages)) == ids
    assert "revealed" not in pages[2]


def test_pin_archive_and_the_unseen_mark(direct):
    chat, browser = direct.support.ask("Hello"), direct.browser("support")
    path = f"conversations/{chat['id']}"

    def marks(shown):
        return [name for name in ("pinned", "archived", "unseen") if shown[name]]

    assert marks(chat) == ["unseen"] and "New answer" in browser.get("/").text
    direct.support.post(f"{path}/seen")
    assert marks(direct.support.request("PATCH", path, {"pinned": True}).json()) == ["pinned"]
    assert headings(browser.get("/").text) == ["Pinned"]
    assert marks(direct.support.request("PATCH", path, {"archived": True}).json()) == ["archived"]
    assert [chat["id"] in browser.get(page).text for page in ("/chats/", "/chats/?tab=archived")] == [False, True]
    assert [direct.support.get(f"conversations?archived={each}")["count"] for each in ("true", "false")] == [1, 0]
    assert marks(direct.support.say(chat, "Again")) == ["unseen"]


@pytest.mark.parametrize("is_pinned", [False, True])
@pytest.mark.parametrize("place", [0, 1, 2, 3])
def test_a_sidebar_redrawn_for_its_own_chat_equals_one_that_is_read_again(direct, monkeypatch, place, is_pinned):
    monkeypatch.setattr(chat_lists, "AT_A_TIME", 2)
    monkeypatch.setattr(chat_lists, "_newest", chat_lists.Prepared(chat_lists._newest.build))
    chats = [direct.support.ask(f"Chat {number}") for number in range(4)]
    Conversation.objects.filter(pk__in=[chats[0]["id"], chats[2]["id"]]).update(is_pinned=is_pinned)
    key, query = direct.browser("support").session.session_key, QueryDict(f"chat={chats[place]['id']}")
    page = LivePage(key, query)
    page.update({"sidebar"}, set())
    direct.provider.script(Use(refund))
    direct.support.say(chats[place], "Refund it")

    redrawn = page.update({"own_link"}, set()).html
    assert "Waiting for approval" in redrawn
    assert LivePage(key, query).update({"sidebar"}, set()).html.startswith(redrawn)
