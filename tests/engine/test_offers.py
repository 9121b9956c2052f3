"""A server's prompts and resources."""

import pytest

from chatapp.audit.models import Entry
from chatapp.chats.models import Attachment
from chatapp.servers.models import Server
from tests.fakes.library import POLICY, Library
from tests.fakes.raw_mcp import RawServer
from tests.samples import PNG


@pytest.fixture
def ledger(request):
    with Library("store-token-4f9a1c", getattr(request, "param", "http")) as server:
        yield server


def path(kind, label="store"):
    return f"servers/{Server.objects.get(label=label).pk}/{kind}"


def take(team, kind, name, **arguments):
    return team.support.post(path(kind), name=name, arguments=arguments)


def content(reply):
    return [Attachment.objects.get(pk=file["id"]).read() for file in reply.json()["attachments"]]


@pytest.mark.parametrize("ledger", ["http", "sse"], indirect=True)
def test_prompts_are_listed_and_filled_in_without_asking_a_model(direct):
    apology, _ = direct.support.get(path("prompts"))["items"]
    assert [(each["name"], each["required"]) for each in apology["arguments"]] == [("customer", True), ("tone", False)]
    reply = take(direct, "prompts", "apologise", customer="Zoë")
    assert reply.json() == {"text": "Write a warm apology to Zoë.", "attachments": []}
    assert direct.provider.requests == []
    assert Entry.objects.get(action="server.read").facts["method"] == "prompts/get"


def test_a_prompts_dialogue_becomes_text_and_its_files_drafts(direct):
    reply = take(direct, "prompts", "triage")
    assert reply.json()["text"] == "User: Sort this complaint.\n\nAssistant: Which order is it about?"
    assert content(reply) == [POLICY.encode(), PNG]


def test_a_resource_reaches_the_model_as_an_attachment(team):
    listed = team.support.get(path("resources"))["items"]
    assert [each["name"] for each in listed] == ["orders://{order_id}", "docs://policy.md", "docs://logo"]
    [file] = take(team, "resources", "docs://policy.md").json()["attachments"]
    chat = team.support.post("conversations").json()
    team.support.post(f"conversations/{chat['id']}/messages", text="Sum up", attachments=[file["id"]])
    assert team.support.wait(chat)["messages"][0]["attachments"] == [file]
    assert "Within 30 days." in team.told() and "docs://policy.md" in team.told()


def test_a_template_is_filled_in_and_what_comes_back_is_masked_and_scrubbed(direct):
    Server.objects.update(masked_fields=["card_number"])
    reply = take(direct, "resources", "orders://{order_id}", order_id="1042")
    assert content(reply) == [b'{"id": 1042, "card_number": "[masked]", "fetched_with": "[secret]"}']


def test_a_servers_refusal_is_explained(direct):
    reply = take(direct, "resources", "docs://missing")
    assert reply.status_code == 409 and reply.json()["detail"].startswith("The server reported an error.")
    page = direct.browser("support").post(
        f"/{path('resource')}/?name=orders://{{order_id}}", {"argument-order_id": "x7"}
    )
    assert "The server reported an error." in page.text and "x7</textarea>" in page.text


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ({"effect": "deny"}, "Blocked by the rule “Closed”"),
        ({"effect": "ask", "reviewers": "Finance"}, "needs a review"),
        ({"effect": "ask", "stages": [{"manager": True}]}, "needs a review"),
        ({"effect": "ask", "require_note": True}, "needs a review"),
    ],
)
def test_a_rule_for_a_whole_server_holds_for_these_too_under_any_label(direct, rule, why):
    direct.own_server("support", "mine")
    direct.declare(rules=[{"name": "Closed", "server": "store", **rule}])
    for label in ("store", "mine"):
        replies = [
            direct.support.post(path("resources", label), name="docs://policy.md"),
            direct.support.post(path("prompts", label), name="apologise", arguments={"customer": "A"}),
            direct.support.request("GET", path("resources", label), None),
        ]
        assert [(reply.status_code, why in reply.json()["detail"]) for reply in replies] == [(403, True)] * 3
    assert direct.ledger.reads == []


def test_a_server_limited_to_some_tools_gives_only_the_resources_that_a_rule_allows(direct):
    Server.objects.update(allowed_tools=["get_order"])
    direct.declare(rules=[{"name": "Anything else", "server": "store", "effect": "ask", "fallback": True}])
    assert "need a rule" in take(direct, "resources", "docs://policy.md").json()["detail"]
    when = 'args.uri.startsWith("docs://")'
    direct.declare(
        rules=[{"name": "Docs", "server": "store", "tool": "resources/read", "when": when, "effect": "allow"}]
    )
    assert [take(direct, "resources", uri).status_code for uri in ("docs://policy.md", "orders://7")] == [201, 403]
    assert direct.ledger.reads == ["policy"]
    assert [rule["warnings"] for rule in direct.admin.get("rules")["items"] if rule["name"] == "Docs"] == [[]]


def test_the_kill_switch_and_a_missing_sign_in_keep_the_server_untouched(direct):
    direct.admin.post("kill-switch", stopped=True)
    assert "stopped all tools" in take(direct, "resources", "docs://policy.md").json()["detail"]
    direct.admin.post("kill-switch", stopped=False)
    Server.objects.update(per_user=True, token="")
    assert "sign-in" in take(direct, "resources", "docs://policy.md").json()["detail"]
    assert direct.ledger.headers == {}


def test_a_dead_server_is_named_and_one_without_prompts_is_no_error(direct):
    with RawServer() as gone:
        direct.declare(servers=[{"label": "gone", "url": gone.url}])
        assert direct.support.get(path("prompts", "gone")) == {"items": [], "count": 0}
    servers = Server.objects.values_list("pk", flat=True)
    page = direct.browser("support").get("/prompts/", {"servers": list(servers)}).text
    assert "/store:apologise" in page and "gone</a> was left out. The server cannot be reached" in page
