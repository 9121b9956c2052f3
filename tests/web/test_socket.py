"""Who may open the websocket, and for how long, against the real server."""

import re
from contextlib import ExitStack
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Use
from tests.people import PASSWORD, declaration, refund
from tests.product import Product

NOT_ALLOWED = 4403


class Browser:
    def __init__(self, product, username):
        self.product, self.http = product, httpx.Client(base_url=product.url, trust_env=False, timeout=30)
        self.http.get("/accounts/login/")
        if username:
            self.signed_in = self.post("/accounts/login/", username=username, password=PASSWORD)

    def post(self, path, **data):
        reply = self.http.post(path, data=data, headers={"X-CSRFToken": self.http.cookies["sayso_csrf"]})
        assert reply.status_code in (204, 302) or "HX-Redirect" in reply.headers, reply.text
        return reply

    def socket(self, query="", origin="", path="/live/"):
        return connect(
            f"ws://127.0.0.1:{self.product.port}{path}?{query}",
            origin=self.product.url if origin == "" else origin,
            additional_headers={"Cookie": f"sayso_session={self.http.cookies.get('sayso_session', '')}"},
            proxy=None,
            max_size=None,
        )

    def is_refused(self, query="", **options):
        try:
            with self.socket(query, **options):
                return False
        except InvalidStatus as refusal:
            return refusal.response.status_code == 403


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        provider, ledger = stack.enter_context(FakeProvider()), stack.enter_context(Ledger())
        product = stack.enter_context(Product(tmp_path_factory.mktemp("socket")))
        product.apply(declaration(provider, ledger))
        product.start()

        def browser(username):
            opened = Browser(product, username)
            stack.callback(opened.http.close)
            return opened

        provider.script(Say("private-answer"), Use(refund))
        person = product.person("support")
        chat = person.say(person.ask("private-opening"), "Refund it")
        yield SimpleNamespace(
            product=product,
            provider=provider,
            browser=browser,
            person=person,
            chat=chat["id"],
            call=chat["calls"][0]["id"],
            **{name: browser(name) for name in ("support", "outsider", "admin")},
            reviewer=browser("finance-1"),
        )


def until(socket, text):
    heard = ""
    while text not in heard:
        heard += socket.recv(20)
    return heard


def last_words(socket):
    heard = ""
    with pytest.raises(ConnectionClosed) as closing:
        while True:
            heard += socket.recv(20)
    assert closing.value.rcvd.code == NOT_ALLOWED
    return heard


def test_the_owner_gets_the_chat_on_connecting(site):
    with site.support.socket(f"chat={site.chat}") as socket:
        assert "private-answer" in socket.recv(20)


def test_a_chat_of_several_megabytes_arrives_whole_but_a_browser_may_send_no_such_thing(site):
    site.provider.script(Say("A long answer."))
    chat = site.person.ask("<" * 199_000 + "the-end")
    with site.support.socket(f"chat={chat['id']}") as socket:
        assert len(until(socket, "A long answer.")) > 1_500_000
        with pytest.raises(ConnectionClosed):
            socket.send("x" * 1_100_000)
            until(socket, "never")


def test_the_session_cookie_is_out_of_reach_of_scripts_and_other_sites(site):
    [cookie] = [line for line in site.support.signed_in.headers.get_list("set-cookie") if "sayso_session" in line]
    assert {"HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))


@pytest.mark.parametrize("origin", [None, "null", "https://other.example", "http://127.0.0.1:1", "http://127.0.0.1"])
def test_a_page_from_another_origin_is_refused(site, origin):
    assert site.support.is_refused(origin=origin)


def test_a_visitor_who_is_not_signed_in_is_refused(site):
    stranger = site.browser(None)
    assert stranger.is_refused()
    stranger.http.cookies.set("sayso_session", "a" * 32)
    assert stranger.is_refused()


def test_only_its_owner_may_follow_a_chat(site):
    for other in (site.outsider, site.reviewer, site.admin):
        assert other.is_refused(f"chat={site.chat}")
        assert other.is_refused(f"tab=&call={site.call}&chat={site.chat}")


def test_only_its_requester_and_reviewers_may_follow_a_call(site):
    people = (site.support, site.reviewer, site.outsider, site.admin)
    assert [each.is_refused(f"tab=&call={site.call}") for each in people] == [False, False, True, True]


def test_an_address_that_names_nothing_is_refused(site):
    assert all(site.support.is_refused(query) for query in ("chat=x", f"chat={uuid4()}", "tab=&call=%00"))
    assert site.support.is_refused(path="/other/")


def test_a_reviewer_hears_of_a_new_call_but_no_more_of_the_chat_and_an_outsider_hears_nothing(site):
    with site.reviewer.socket("tab=") as reviewer, site.outsider.socket("tab=&chat=") as outsider:
        site.provider.script(Use(refund, say="private-remark"))
        call = site.person.ask("Refund again", instructions="private-instructions")["calls"][0]["id"]
        assert "private-" not in until(reviewer, call)
        # Their own new chat comes later, so whatever they were to hear has come by then.
        site.outsider.post("/chats/start/", text="my-own-chat")
        heard = until(outsider, "my-own-chat")
        assert [text for text in (call, site.call, "private-", "Refund again") if text in heard] == []


@pytest.mark.parametrize("path", ["/accounts/logout/", "/admin/logout/"])
def test_signing_out_closes_that_browsers_socket_and_no_other(site, path):
    leaving = site.browser("admin")
    with leaving.socket() as socket, site.admin.socket() as staying:
        socket.recv(20)
        leaving.post(path)
        assert last_words(socket) == ""
        assert staying.ping().wait(20)


def test_disabling_someone_closes_their_socket_and_refuses_the_next(site):
    disabled = site.browser("finance-2")
    with disabled.socket("tab=") as socket:
        until(socket, site.call)
        found = site.admin.http.get("/admin/accounts/user/?q=finance-2").text
        site.admin.post(re.search(r"/admin/accounts/user/\d+/change/", found)[0], username="finance-2")
        assert last_words(socket) == ""
    assert disabled.is_refused()


def test_deleting_a_chat_closes_its_socket(site):
    chat = site.person.post("conversations").json()["id"]
    with site.support.socket(f"chat={chat}") as socket:
        socket.recv(20)
        site.support.post(f"/chats/{chat}/delete/")
        assert last_words(socket) == ""


def test_disabling_someone_with_apply_closes_their_socket_too(site):
    site.product.apply({"users": [{"username": "leaver", "password": PASSWORD}]})
    with site.browser("leaver").socket("tab=") as socket:
        until(socket, "Nothing needs you")
        site.product.apply({"users": [{"username": "leaver", "active": False}]})
        assert last_words(socket) == ""
