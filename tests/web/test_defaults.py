import re

import pytest
from django.conf import settings
from django.test import Client

from chatapp.web.presenters import screens


@pytest.mark.parametrize("path", ["/", "/admin/", "/nothing", "/api/v1/approvals"])
def test_every_reply_forbids_foreign_and_inline_code_framing_and_caching(direct, path):
    reply = direct.browser("admin").get(path)
    policy = dict(directive.split(" ", 1) for directive in reply["Content-Security-Policy"].split("; "))
    assert set(policy.values()) == {"'self'", "'none'"}
    assert [policy[name] for name in ("default-src", "frame-ancestors", "base-uri")] == ["'none'"] * 3
    assert (reply["X-Content-Type-Options"], reply["Referrer-Policy"]) == ("nosniff", "same-origin")
    assert "no-store" in reply["Cache-Control"]


def test_the_data_folder_and_its_keys_are_for_their_owner_alone():
    assert [path.stat().st_mode & 0o077 for path in (settings.DATA_DIR, settings.DATA_DIR / "keys.json")] == [0, 0]


def test_a_host_that_is_not_ours_is_refused_with_the_cause(client, caplog):
    reply = client.get("/accounts/login/", headers={"Host": "other.example"})
    assert (reply.status_code, "SAYSO_URL" in reply.text, 'href="/"' in reply.text) == (400, True, False)
    [line] = caplog.records
    assert "'other.example'" in line.message and "SAYSO_URL" in line.message and not line.exc_info


def test_a_post_from_another_origin_is_refused_even_with_a_token(direct):
    client = Client(enforce_csrf_checks=True)
    client.cookies = direct.browser("support").cookies
    token = re.search(r'name="csrf-token" content="(\w+)"', client.get("/").text)[1]

    def post(origin):
        return client.post("/chats/start/", {"text": "Hi"}, headers={"X-CSRFToken": token, "Origin": origin})

    assert [post(origin).status_code for origin in ("http://testserver:9", "http://testserver")] == [403, 200]


def test_htmx_is_sent_to_sign_in_and_back_to_its_page(client):
    reply = client.post("/chats/start/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/rules/"})
    assert (reply.status_code, reply["HX-Redirect"]) == (401, "/accounts/login/?next=%2Frules%2F")


def test_a_fault_shows_a_plain_page_and_none_of_its_insides(direct, monkeypatch):
    monkeypatch.setattr(screens, "chat_settings", lambda *_: {}["the-insides"])
    browser = direct.browser("support")
    browser.raise_request_exception = False
    reply = browser.get("/")
    assert (reply.status_code, "Something went wrong" in reply.text, "the-insides" in reply.text) == (500, True, False)


@pytest.mark.parametrize("path", ["/chats/?page=x&q=%00%ff", "/approvals/?tab=x&page=-1", "/models/connect/?kind=x"])
def test_an_odd_query_still_gives_the_page(direct, path):
    assert direct.browser("admin").get(path).status_code == 200
