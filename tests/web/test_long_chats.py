"""What a chat's page and socket read and send does not grow with the chat."""

import re
from collections import Counter
from itertools import pairwise

from django.db import connection
from django.db.models.signals import post_init
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Run
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.web.live.page import EVERYTHING, LivePage
from chatapp.web.presenters import screens
from tests.fakes.provider import Say, Tool, Use


def chat_of(length):
    chat = Conversation.objects.create(owner=User.objects.get(username="support"))
    turns = [Turn(conversation=chat, depth=depth, text=f"Message {depth:04}", state="done") for depth in range(length)]
    for parent, turn in pairwise(turns):
        turn.parent = parent
    for turn in turns:
        turn.run = Run(id=turn.pk, kind="chat", requester=chat.owner, chat_id=chat.pk, is_open=False)
    Run.objects.bulk_create(turn.run for turn in turns)
    Turn.objects.bulk_create(turns)
    Response.objects.bulk_create(
        Response(turn=each, state="complete", text="Yes", deadline=timezone.now()) for each in turns
    )
    chat.head = turns[-1]
    chat.save()
    return chat


def cost(work):
    """Queries, objects built, and kilobytes sent."""
    built = Counter()

    def count(sender, **_):
        built[sender] += 1

    post_init.connect(count)
    with CaptureQueriesContext(connection) as queries:
        sent = work()
    post_init.disconnect(count)
    return len(queries), built, len(re.sub(r"\d+", "0", re.sub(r"[0-9a-f-]{36}", "", sent))) // 1000


def test_a_page_and_its_socket_cost_the_same_for_2000_turns_as_for_200(direct):
    browser = direct.browser("support")

    def costs(chat):
        page = LivePage(browser.session.session_key, QueryDict(f"chat={chat.pk}"))
        return [
            cost(lambda: browser.get(chat.get_absolute_url()).text),
            cost(lambda: page.update(set(EVERYTHING), set()).html),
            cost(lambda: page.update(set(), {str(chat.head_id)}).html),
            cost(lambda: browser.get(f"/turns/{chat.head.parent_id}/").text),
        ]

    short, long = chat_of(200), chat_of(2000)
    costs(short)  # the first request of a session does more
    assert costs(long) == costs(short)


def test_earlier_turns_lead_back_to_the_first_with_none_missing(direct):
    browser, seen = direct.browser("support"), []
    address = chat_of(45).get_absolute_url()
    while address:
        page = browser.get(address).text
        seen[:0] = re.findall(r'class="bubble"[^>]*>Message (\d+)', page)
        address = "".join(re.findall(r'data-earlier="([^"]+)', re.search("<section[^>]+>", page)[0]))
    assert list(map(int, seen)) == list(range(45))


def test_a_new_message_sends_its_own_turn_alone_unless_the_one_before_must_lose_a_button(direct):
    chat = chat_of(30)
    page = LivePage(direct.browser("support").session.session_key, QueryDict(f"chat={chat.pk}"))
    page.update(set(EVERYTHING), set())

    def add(text, state):
        chat.head = Turn.objects.create(conversation=chat, parent=chat.head, text=text, state=state)
        chat.save()
        return page.update(set(), {str(chat.head_id)}).html

    html = add("Next", "failed")
    assert ('hx-swap="afterend"' in html, "Try again" in html, "Message 0029" in html) == (True, True, False)
    html = add("Last", "done")
    assert ('hx-target="#thread"' in html, "Try again" in html, "Message 0029" in html) == (True, False, True)


def test_a_turn_that_arrives_while_the_chat_is_redrawn_is_not_added_twice(direct, monkeypatch):
    chat, draw = chat_of(2), screens.thread
    page = LivePage(direct.browser("support").session.session_key, QueryDict(f"chat={chat.pk}"))

    def after_a_message(*arguments):
        monkeypatch.undo()
        chat.head = Turn.objects.create(conversation=chat, parent=chat.head, text="Meanwhile")
        chat.save()
        return draw(*arguments)

    monkeypatch.setattr(screens, "thread", after_a_message)
    assert "Meanwhile" in page.update(set(EVERYTHING), set()).html
    assert "afterend" not in page.update(set(), {str(chat.head_id)}).html


def test_more_blocked_calls_cost_no_more_queries(direct):
    browser = direct.browser("support")

    def queries(count):
        direct.provider.script(Use(*(Tool("store", "refund_order", {"order_id": n}) for n in range(count))), Say("No."))
        chat = direct.support.ask("Refund these")["id"]
        Call.objects.update(state="blocked", note="This tool is held.")
        assert browser.get(f"/chats/{chat}/").text.count("See the server") == count
        return cost(lambda: browser.get(f"/chats/{chat}/").text)[0]

    assert queries(5) == queries(1)
