"""Personal servers, through their pages."""

import pytest

from chatapp.servers import actions
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Server
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer, StaticServer
from tests.people import states

HEADER = "hidden-header-value"


@pytest.fixture
def browser(direct):
    direct.declare(users=[{"username": "support", "private_addresses": True}])
    return direct.browser("support")


@pytest.fixture
def save(browser, ledger):
    def post(path="/servers/new/", **fields):
        return browser.post(path, {"label": "mine", "url": ledger.url, "mode": "auto", **fields}, follow=True)

    return post


@pytest.fixture
def path(save, ledger):
    return save(token=ledger.token, headers=f"X-Key: {HEADER}").redirect_chain[-1][0]


def mine():
    return Server.objects.exclude(owner=None).get()


def test_adding_a_server_lists_its_tools_and_a_chat_can_use_them(direct, audited, browser, path):
    assert "Refund order" in browser.get(path).text
    assert ("server.saved", "support") in audited()
    direct.provider.script(Use(Tool("mine", "echo", {"text": "hi"})))
    chat = direct.support.ask(servers=["mine"])
    direct.support.approve(chat["calls"][0])
    assert (states(direct.support.wait(chat)), direct.ledger.headers["x-key"]) == (["succeeded"], HEADER)


@pytest.mark.parametrize("headers", ["\r\n X-Key : a:b=c \r\n\r\n", "X-Key=a:b=c", ' {"X-Key": "a:b=c"}'])
def test_the_form_as_people_fill_it_gives_the_same_server(save, ledger, headers):
    save(label=" my  store ", url=f" {ledger.url} ", token=f" bearer {ledger.token} ", headers=headers)
    server = mine()
    assert (server.label, server.url, server.token, server.error) == ("my-store", ledger.url, ledger.token, "")
    assert server.headers == {"X-Key": "a:b=c"}


def test_a_mistake_is_named_keeps_the_rest_of_the_form_and_repeats_no_secret(save, ledger):
    for fields, cause in [
        ({"label": "Store"}, "Another server has this label"),
        ({"label": "store__get"}, "single hyphens"),
        ({"url": "127.0.0.1/mcp"}, "starts with https://"),
        ({"url": "http://127.0.0.1:99999/mcp"}, "not a valid address"),
        ({"token": "hidden-a b"}, "contains a space"),
        ({"token": "${STORE_TOKEN}"}, "placeholder"),
        ({"headers": "X-Key: <YOUR_KEY>"}, "placeholder"),
        ({"headers": "hidden-a"}, "Line 1"),
        ({"headers": "Bearer hidden-a=="}, "name of header 1"),
        ({"headers": "hidden-a="}, "value of header 1"),
        ({"headers": "a: hidden-a\nA: hidden-b"}, "given twice"),
        ({"headers": "Host: hidden-a"}, "sets the Host header"),
        ({"headers": '{"a": hidden-a}'}, "not valid JSON"),
        ({"headers": "Authorization: hidden-a", "token": "hidden-b"}, "not both"),
    ]:
        page = save(description="Keep me", **fields).text
        assert (cause in page, "Keep me" in page, "hidden-a" in page) == (True, True, False), fields
    assert (Server.objects.count(), ledger.listings) == (1, 0)


def test_saved_secrets_are_never_shown_and_stay_until_removed(browser, save, path, ledger):
    pages = "".join(browser.get(each).text for each in ("/servers/", path, f"{path}edit/"))
    assert (ledger.token in pages, HEADER in pages) == (False, False)
    save(f"{path}edit/", token="", headers="", description="Changed")
    assert (mine().description, mine().token, mine().headers) == ("Changed", ledger.token, {"X-Key": HEADER})
    assert "asks for a sign-in or a token" in save(f"{path}edit/", token="", headers="", forget="on").text
    assert (mine().token, mine().headers) == ("", {})


def test_saved_secrets_do_not_follow_a_server_to_another_host(save, path):
    with StaticServer(404) as other:
        assert "The host has changed" in save(f"{path}edit/", url=other.url).text
        assert other.requests == []
        save(f"{path}edit/", url=other.url, forget="on")
        assert {"authorization", "x-key"} & set(other.requests[0].headers) == set()
    assert (mine().tools.count(), mine().final_url) == (0, "")


def test_testing_finds_new_tools_and_a_failure_keeps_the_last_list(browser, path, ledger):
    ledger.add_tool(lambda: "", name="ship_order")
    assert "Ship order" in browser.post(f"{path}test/", follow=True).text
    ledger.stop()
    page = browser.post(f"{path}test/", follow=True).text
    assert ("cannot be reached" in page, "Ship order" in page) == (True, True)


def test_an_error_that_echoes_a_secret_is_shown_without_it(save):
    with RawServer({None: {"tools": [], "nextCursor": "lost"}}) as server:
        page = save(url=server.url, token="Invalid").text  # the server's error is "Invalid cursor"
    assert "[secret] cursor" in page


def test_only_tools_that_are_on_are_offered_and_new_ones_then_start_off(direct, browser, path):
    browser.post(f"{path}tools/", {"preset": "reads"})
    direct.ledger.add_tool(lambda: "", name="ship_order")
    browser.post(f"{path}test/")
    direct.support.ask(servers=["mine"])
    assert [tool["name"] for tool in direct.provider.requests[0]["tools"]] == ["mine__get_order"]


def test_a_server_can_still_be_changed_after_a_shared_one_took_its_label(direct, browser, path):
    direct.declare(servers=[{"label": "mine", "url": direct.ledger.url}])
    assert (browser.post(f"{path}tools/", {"preset": "reads"}).status_code, mine().allowed_tools) == (
        302,
        ["get_order"],
    )


def test_removing_a_server_withdraws_its_waiting_calls(direct, audited, browser, path):
    direct.provider.script(Use(Tool("mine", "echo", {"text": "hi"})))
    chat = direct.support.ask(servers=["mine"])
    browser.post(f"{path}delete/")
    assert (states(direct.support.wait(chat)), browser.get(path).status_code) == (["cancelled"], 404)
    assert ("server.deleted", "support") in audited()


def test_one_server_too_many_names_the_limit(save, path, monkeypatch):
    monkeypatch.setattr(actions, "MOST_PERSONAL_SERVERS", 1)
    assert "which is the limit" in save(label="another").text


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1"])
def test_loopback_is_refused_to_someone_who_was_not_allowed_it(direct, host):
    with StaticServer() as server:
        form = {"label": "mine", "url": f"http://{host}:{server.port}/mcp", "mode": "hosted"}
        assert PRIVATE in direct.browser("outsider").post("/servers/new/", form, follow=True).text
        assert server.requests == []


def test_a_call_is_refused_once_its_owner_may_no_longer_reach_private_addresses(direct, path):
    direct.provider.script(Use(Tool("mine", "echo", {"text": "hi"})))
    chat = direct.support.ask(servers=["mine"])
    direct.declare(users=[{"username": "support", "private_addresses": False}])
    direct.support.approve(chat["calls"][0])
    assert (PRIVATE in direct.support.wait(chat)["calls"][0]["note"], direct.ledger.calls) == (True, [])
