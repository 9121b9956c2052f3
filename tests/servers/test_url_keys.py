"""A key in a server's address is hidden, as a token is."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.servers.models import Server
from tests.fakes.raw_mcp import canned
from tests.fakes.server import LoopbackServer

SHAPES = ["/mcp?apiKey=${KEY}", "/mcp?k=${KEY}&region=eu", "/${KEY}/mcp"]


class Complaining(LoopbackServer):
    """It quotes the address that it was asked at, as many error pages do."""

    async def respond(self, request):
        asked = await request.json() if request.method == "POST" else {}
        error = {"code": -32000, "message": f"Nothing at {request.url}"}
        return canned(200, {"jsonrpc": "2.0", "id": asked.get("id"), "error": error}, None)


@pytest.fixture
def origin():
    with Complaining() as server:
        yield server.origin


def paste(team, url):
    [draft] = team.admin.post("servers/import", text=url, dry_run=True).json()["servers"]
    [added] = team.admin.post("servers/import", text=url, values={draft["label"]: {"KEY": "walnuts"}}).json()["servers"]
    return added


@pytest.mark.parametrize("shape", SHAPES)
def test_a_key_that_was_filled_in_is_never_shown_again(direct, origin, shape):
    added, browser = paste(direct, origin + shape), direct.browser("admin")
    pages = [browser.get(f"/servers/{page}").text for page in ("", f"{added['id']}/", f"{added['id']}/edit/")]
    shown = direct.admin.get(f"servers/{added['id']}")
    assert "walnuts" not in json.dumps([added, pages, shown])
    assert (shown["url"], "[secret]" in shown["error_detail"]) == (origin + shape.replace("${KEY}", "•••"), True)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_key_from_the_apply_file_is_hidden_in_the_admin_and_survives_saving(direct, origin, shape):
    file = json.dumps({"servers": [{"label": "wiki", "url": origin + shape}]}).encode()
    apply(declaration.read(file, {"KEY": "walnuts"}))
    before, browser = Server.objects.get(label="wiki"), direct.browser("admin")
    page, shown = f"/admin/servers/server/{before.pk}/change/", origin + shape.replace("${KEY}", "•••")
    assert "walnuts" not in browser.get(page).text
    saved = browser.post(page, {"label": "wiki", "url": shown, "mode": "auto", "description": "New"}, follow=True)
    after = Server.objects.get(label="wiki")
    assert (after.description, after.destination, "walnuts" in saved.text) == ("New", before.destination, False)
    assert apply(declaration.read(file, {"KEY": "walnuts"}))[0] == "server wiki: unchanged"


def test_the_rest_of_the_address_can_be_edited_but_the_key_stays_with_its_host_and_name(direct, origin):
    pk = paste(direct, f"{origin}/mcp?apiKey=${{KEY}}")["id"]

    def edit(url):
        form = {"label": "wiki", "url": url, "mode": "auto"}
        return direct.browser("admin").post(f"/servers/{pk}/edit/", form, follow=True).text

    refusals = {
        f"{direct.ledger.url}?apiKey=•••": "The host has changed",
        f"{origin}/mcp?shown=•••": "The dots stand for a saved key. Leave them as they were",
        f"{origin}/mcp?apiKey=••": "The dots stand for a saved key. Leave them as they were",
    }
    for url, cause in refusals.items():
        page, reply = edit(url), direct.admin.request("PATCH", f"servers/{pk}", {"url": url})
        assert (cause in page, cause in reply.text, "walnuts" in page + reply.text) == (True, True, False)
    edit(f"{origin}/v2?region=eu&apiKey=•••")
    assert Server.objects.get(pk=pk).url == f"{origin}/v2?region=eu&apiKey=walnuts"
    direct.admin.request("PATCH", f"servers/{pk}", {"url": f"{origin}/v3?apiKey=•••"})
    assert Server.objects.get(pk=pk).url == f"{origin}/v3?apiKey=walnuts"


@given(st.lists(st.sampled_from([*"/?&=#;", "key", "token", "mcp", "Zk9x-T3pL-q81b", "%2F", "a"]), max_size=12))
def test_saving_an_address_as_it_is_shown_keeps_it(parts):
    server = Server(url=f"https://wiki.example/{''.join(parts)}")
    assert server.url_from(server.shown_url) == server.url
