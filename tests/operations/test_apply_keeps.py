"""A key that the file leaves out never widens access or unmasks."""

import json

import pytest
from django.contrib.auth.models import Group
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.lib.errors import Refused
from chatapp.notifications.models import Channel
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Controls, Server
from chatapp.usage.models import Budget
from tests.fakes.provider import Tool
from tests.people import refund

URL = "https://store.example.com/mcp"
HOOK = {"name": "hook", "kind": "webhook", "url": "https://hooks.example.com/in"}
# For each section: what an entry must have, and restrictions that it may have.
SECTIONS = {
    "users": ({"username": "support"}, {"active": False, "groups": ["Finance"], "email": "support@example.com"}),
    "providers": (
        {"name": "main"},
        {
            **{"kind": "compatible", "base_url": "https://models.example.com/v1", "api_key": "sk-0123456789"},
            **{"store": False, "web_search": False, "honours_approvals": False},
            "models": [{"name": "large", "groups": ["Finance"], "input_price": 1, "output_price": 2}],
        },
    ),
    "servers": (
        {"label": "store", "url": URL},
        {
            **{"mode": "direct", "per_user": True, "headers": {"X-Read-Only": "yes"}, "oauth_scopes": "read"},
            **{"groups": ["Finance"], "masked_fields": ["card*"], "allowed_tools": ["get_order"], "timeout": "5s"},
        },
    ),
    "rules": (
        {"name": "Refunds", "effect": "ask", "server": "store", "tool": "refund_*", "when": "args.amount > 5"},
        {"reviewers": "Finance", "approvals": 2, "require_note": True, "expires": "1h"},
    ),
    "channels": (HOOK, {"secret": f"whsec_{'a' * 32}", "reviewers": "Finance", "enabled": False}),
    "budgets": ({"user": "support", "monthly": 5}, {"warn_at": 50}),
}
OPTIONAL = [(section, key) for section, (_, optional) in SECTIONS.items() for key in optional]


def run(text=None, **sections):
    return apply(declaration.read((text or json.dumps(sections)).encode(), {}))


def declared(left_out=()):
    return {
        section: [required | {key: value for key, value in optional.items() if (section, key) not in left_out}]
        for section, (required, optional) in SECTIONS.items()
    }


def stored():
    tables = (User, Provider, ChatModel, Server, Rule, Channel, Budget, Controls)
    links = (model.groups.through for model in (User, ChatModel, Server))
    return [list(model.objects.values()) for model in (*tables, *links)]


def test_leaving_out_any_of_the_keys_changes_nothing(db):
    run(**declared())
    before = stored()

    @settings(max_examples=15)
    @given(st.sets(st.sampled_from(OPTIONAL)))
    def check(keys):
        for left_out in (keys, set(OPTIONAL) - keys):
            report = run(**declared(left_out))
            assert all(line.endswith("unchanged") or line.startswith("warning") for line in report)
            assert stored() == before

    check()


def test_a_server_stays_limited_and_masked(direct):
    async def get_customer() -> dict[str, str]:
        return {"card": "4111 1111"}

    direct.ledger.add_tool(get_customer)
    store = {"label": "store", "url": direct.ledger.url, "token": direct.ledger.token}
    Server.objects.update(masked_fields=["card"])
    Server.objects.get().groups.set([Group.objects.create(name="Desk")])
    User.objects.get(username="support").groups.set(Group.objects.filter(name="Desk"))
    report = direct.declare(servers=[{**store, "description": "Changed"}])
    assert direct.outsider.post("conversations", servers=["store"]).status_code == 422
    assert json.loads(direct.propose(Tool("store", "get_customer"))[1]["result"]) == {"card": "[masked]"}
    assert "warning: server store: It keeps what is stored for mode, masked_fields, groups, which" in report[1]
    direct.declare(servers=[{**store, "groups": [], "masked_fields": []}])
    assert direct.outsider.post("conversations", servers=["store"]).status_code == 201
    assert "4111" in direct.propose(Tool("store", "get_customer"))[1]["result"]


def test_a_rule_keeps_its_reviewers_and_an_allow_rule_its_limits(direct):
    direct.declare(
        rules=[
            {"name": "Refunds", "tool": "refund_order", "effect": "ask"},
            {"name": "Reads", "server": "store", "effect": "allow"},
        ]
    )
    _, call = direct.propose(refund)
    assert direct.support.approve(call).status_code == 403
    assert direct.propose(Tool("store", "echo", {"text": "a"}))[1]["state"] == "pending"
    assert direct.ledger.calls == []


@pytest.mark.parametrize(
    ("said", "is_limited"),
    [("", True), (" null", True), (" ~", True), ("\n      # - Finance", True), ("\n      -", True), (" []", False)],
)
def test_a_key_with_no_value_counts_as_left_out(db, said, is_limited):
    run(**declared())
    run(f"servers:\n  - label: store\n    url: {URL}\n    groups:{said}\n")
    assert Server.objects.get().groups.exists() == is_limited


def test_an_empty_text_returns_a_key_to_its_default(db):
    run(**declared())
    run(
        servers=[{"label": "store", "url": URL, "timeout": "", "mode": "", "headers": {}, "allowed_tools": ""}],
        rules=[{"name": "Refunds", "effect": "ask", "reviewers": "", "when": "", "server": "", "expires": ""}],
        providers=[{"name": "main", "store": "", "api_key": ""}],
        users=[{"username": "support", "active": "", "email": ""}],
    )
    server, rule, provider, user = (model.objects.get() for model in (Server, Rule, Provider, User))
    assert (server.timeout, server.mode, server.headers, server.allowed_tools) == (None, "auto", {}, ["get_order"])
    assert (rule.reviewers, rule.approvals, rule.when, rule.server, rule.expires.days) == (None, 1, "", None, 1)
    assert (provider.store, provider.api_key, user.is_active, user.email) == (None, "", False, "support@example.com")


def test_a_key_that_only_grants_something_lapses_when_it_is_left_out(db):
    provider = {"name": "main", "kind": "compatible", "base_url": "https://models.example.com/v1", "models": ["m"]}
    server, rule = {"label": "store", "url": URL}, {"name": "Refunds", "effect": "ask", "reviewers": "Finance"}
    run(
        providers=[{**provider, "honours_approvals": True, "store": True}],
        servers=[{**server, "mode": "hosted", "repeatable_tools": ["refund_order"]}],
        rules=[{**rule, "self_approval": True}],
    )
    assert run(providers=[provider], servers=[server], rules=[rule])[:3] == [
        "provider main: updated (honours_approvals, store)",
        "server store: updated (mode, repeatable_tools)",
        "rule Refunds: updated (self_approval)",
    ]


def test_a_secret_does_not_follow_to_another_host(db):
    run(**declared())
    run(servers=[{"label": "store", "url": URL, "per_user": False, "token": "store-token"}])
    run(servers=[{"label": "store", "url": f"{URL}/v2"}], providers=[{"name": "main", "project": "desk"}])
    assert (Server.objects.get().token, Provider.objects.get().api_key) == ("store-token", "sk-0123456789")
    elsewhere = "https://other.example.com/v1"
    run(servers=[{"label": "store", "url": elsewhere}], providers=[{"name": "main", "base_url": elsewhere}])
    server = Server.objects.get()
    assert (server.token, server.headers, server.masked_fields, Provider.objects.get().api_key) == (
        "",
        {},
        ["card*"],
        "",
    )


def test_a_new_key_is_not_sent_to_the_address_of_the_kind_before(db):
    run(**declared())
    run(providers=[{"name": "main", "kind": "openai", "api_key": "sk-new"}])
    assert (Provider.objects.get().base_url, Provider.objects.get().store) == ("", False)


def test_a_new_key_needs_its_address_if_that_is_not_the_usual_one(db):
    run(providers=[{"name": "main", "kind": "openai", "base_url": "https://proxy.example.com/v1", "models": ["m"]}])
    with pytest.raises(Refused, match="base_url"):
        run(providers=[{"name": "main", "api_key": "sk-new"}])
    run(providers=[{"name": "main", "api_key": "sk-new", "base_url": ""}])
    assert Provider.objects.get().url == "https://api.openai.com/v1"


@pytest.mark.parametrize("effect", ["ask", "deny"])
def test_a_restriction_is_as_broad_as_the_file_says(db, effect):
    run(**declared())
    run(rules=[{"name": "Refunds", "effect": effect}])
    rule = Rule.objects.get()
    assert (rule.server, rule.tool, rule.when) == (None, "*", "")


def test_a_rule_can_turn_to_deny_and_a_server_to_a_program_and_back(db):
    run(**declared())
    run(rules=[{"name": "Refunds", "effect": "deny"}], servers=[{"label": "store", "command": "a", "args": ["-r"]}])
    run(servers=[{"label": "store", "command": "a"}])
    assert (Rule.objects.get().reviewers, Server.objects.get().args) == (None, ["-r"])
    run(servers=[{"label": "store", "url": URL}])
    assert (Server.objects.get().is_local, Server.objects.get().args) == (False, [])


def test_a_refusal_names_what_was_kept(db):
    run(**declared())
    with pytest.raises(Refused, match=r"cannot be masked in hosted mode.*keeps what is stored for .*masked_fields"):
        run(servers=[{"label": "store", "url": URL, "mode": "hosted"}])


def test_an_assistant_keeps_its_limit_on_tools_when_its_servers_are_only_named(direct):
    made = direct.support.post("assistants", name="Reader", servers={"store": ["get_order"]}).json()

    def change(servers):
        return direct.support.request("PATCH", f"assistants/{made['id']}", {"servers": servers}).json()["servers"]

    assert (change(["store"]), change({"store": None})) == ({"store": ["get_order"]}, {"store": None})
