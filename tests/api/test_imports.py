"""`POST servers/import`, against servers on loopback."""

import json

import pytest

from chatapp.policy.models import Rule
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Tool, Use
from tests.people import states


@pytest.fixture
def paste(direct):
    direct.declare(users=[{"username": "support", "private_addresses": True}])

    def post(text, person=direct.support, **body):
        text = text if isinstance(text, str) else json.dumps({"mcpServers": text})
        reply = person.post("servers/import", text=text, **body)
        assert reply.status_code == 200, reply.content
        return reply.json()

    return post


def personal():
    return list(Server.objects.exclude(owner=None))


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_config_without_a_type_connects_and_its_auto_approval_approves_nothing(direct, paste, transport):
    rules = Rule.objects.count()
    with Ledger(transport=transport) as wiki:
        entry = {"url": wiki.url, "autoApprove": ["echo"], "includeTools": ["echo"]}
        (added,) = paste({"Team Wiki": entry})["servers"]
        assert (added["label"], added["state"], added["error"]) == ("team-wiki", "added", None)
        assert "auto-approval is ignored" in added["notes"][0]
        (server,) = personal()
        assert (server.transport, [tool.name for tool in server.enabled_tools]) == (transport, ["echo"])
        direct.provider.script(Use(Tool("team-wiki", "echo", {"text": "hi"})))
        assert (states(direct.support.ask()), wiki.calls, Rule.objects.count()) == (["pending"], [], rules)


def test_an_unfilled_placeholder_is_not_saved_even_if_the_server_lists_for_anyone(paste, monkeypatch):
    monkeypatch.setenv("KEY", "from-our-environment")
    with Ledger() as wiki:
        config = {"wiki": {"url": wiki.url, "headers": {"X-Key": "${KEY}"}}}
        (waiting,) = paste(config)["servers"]
        assert (waiting["state"], waiting["needs"]) == ("needs_values", ["KEY"])
        assert "placeholder" in paste(config, values={"wiki": {"KEY": "${KEY}"}})["skipped"][0]["reason"]
        assert (personal(), wiki.headers) == ([], {})

        answer = paste(config, values={"wiki": {"KEY": " typed-by-me "}})
        assert (answer["servers"][0]["state"], wiki.headers["x-key"]) == ("added", "typed-by-me")
        assert "typed-by-me" not in json.dumps(answer)


def test_a_dry_run_neither_saves_nor_connects_and_a_second_import_changes_nothing(paste):
    with Ledger(token="wiki-token-1") as wiki:
        line = f'claude mcp add -t http store {wiki.url} -H "Authorization: Bearer wiki-token-1"'
        assert (paste(line, dry_run=True)["servers"][0]["state"], personal(), wiki.headers) == ("ready", [], {})
        first, second = paste(line)["servers"][0], paste(line)["servers"][0]
    assert (first["label"], first["error"], second["state"], second["id"]) == ("store-2", None, "exists", first["id"])
    assert [(server.token, server.headers) for server in personal()] == [("wiki-token-1", {})]


def test_a_pasted_command_is_never_run(paste, tmp_path):
    mark = tmp_path / "ran"
    for text in ({"local": {"command": "touch", "args": [str(mark)]}}, f"claude mcp add local -- touch {mark}"):
        answer = paste(text)
        assert (answer["servers"], answer["skipped"][0]["name"]) == ([], "local")
    assert (mark.exists(), personal()) == (False, [])


def test_a_refused_address_is_skipped_with_its_cause_and_holds_up_no_other(direct, paste, ledger):
    assert paste(ledger.url, direct.outsider)["skipped"] == [{"name": "local", "reason": PRIVATE}]
    assert "contains a space" in paste(f"{ledger.origin}/my mcp")["skipped"][0]["reason"]
    answer = paste({"bad": {"url": "nonsense"}, "locked": {"url": ledger.url, "token": "wrong-token"}})
    assert "starts with https://" in answer["skipped"][0]["reason"]
    assert [(each["label"], bool(each["error"])) for each in answer["servers"]] == [("locked", True)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"text": '{"url": }'}, "line 1, column 9"),
        ({"text": "http://127.0.0.1/mcp", "values": {"other": {}}}, "no server “other”"),
        ({"text": "http://127.0.0.1/<key>", "values": {"local": {"KEY": "1"}}}, "takes key"),
    ],
)
def test_bad_input_is_explained(direct, body, message):
    reply = direct.support.post("servers/import", dry_run=True, **body)
    assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.content
