"""Applying a file connects to nothing, so its addresses need no server."""

import codecs
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.auth.models import Group
from django.db import connection

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server

pytestmark = pytest.mark.django_db

EXAMPLE = Path(__file__).with_name("example.yaml").read_text()
ENVIRONMENT = {"SUPPORT_PASSWORD": "hidden-password", "OPENAI_API_KEY": "hidden-key", "STORE_TOKEN": "hidden-token"}


def run(text, environment=ENVIRONMENT, **options):
    report = apply(declaration.read(text.encode() if isinstance(text, str) else text, environment), **options)
    return [line.rpartition(": ")[2] for line in report if not line.startswith("warning")]


def rows():
    return sum(model.objects.count() for model in (User, Group, Provider, ChatModel, Server, Rule, Entry))


def test_the_example_makes_what_it_declares():
    assert run(EXAMPLE) == ["created"] * 7
    support, finance, admin = User.objects.order_by("id")
    assert (support.check_password("hidden-password"), finance.has_usable_password()) == (True, False)
    assert (support.is_admin, admin.is_admin, admin.is_staff) == (False, True, True)
    assert (str(ChatModel.objects.get()), Provider.objects.get().api_key) == ("main/gpt-4.1", "hidden-key")
    server, rule = Server.objects.get(), Rule.objects.get(name="Refunds")
    assert (server.token, server.allowed_tools) == ("hidden-token", ["get_order", "refund_order"])
    assert (rule.server, rule.reviewers, rule.approvals) == (server, finance.groups.get(), 2)
    assert (rule.self_approval, rule.expires) == (False, timedelta(days=1))


def test_no_secret_is_readable_in_the_database():
    run(EXAMPLE)
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        stored = repr([cursor.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables])
    assert ("gpt-4.1" in stored, "hidden-" in stored) == (True, False)


def test_applying_again_changes_nothing_and_a_change_touches_only_its_entry():
    run(EXAMPLE)
    before = rows()
    assert (run(EXAMPLE), rows()) == (["unchanged"] * 7, before)
    outcomes = run(EXAMPLE.replace("[gpt-4.1]", "[gpt-5]"))
    assert outcomes == ["unchanged"] * 3 + ["updated (models)"] + ["unchanged"] * 3
    assert str(ChatModel.objects.get()) == "main/gpt-5"


def test_it_names_what_it_would_undo_of_a_choice_made_on_a_page():
    declared = "servers: [{label: store, url: 'https://store.example.com/mcp', allowed_tools: [refund_order]}]"
    run(declared)
    Server.objects.update(allowed_tools=[])
    Server.objects.get().groups.create(name="Finance")
    assert run(declared, dry_run=True) == ["updated (allowed_tools)"]
    assert run(declared.replace("}", ", groups: []}"), dry_run=True) == ["updated (groups, allowed_tools)"]


@pytest.mark.parametrize(
    ("said", "allowed"),
    [
        ("", ["get_order"]),
        ("allowed_tools:", ["get_order"]),
        ("allowed_tools: []", []),
        ("allowed_tools: [refund_order]", ["refund_order"]),
        ('allowed_tools: "*"', None),
        ('allowed_tools: ["*", get_order]', None),
    ],
)
def test_a_tool_that_was_switched_off_comes_on_only_if_the_file_says_so(said, allowed):
    declared = "servers:\n  - label: store\n    url: https://store.example.com/mcp\n    "
    run(declared)
    assert Server.objects.get().allowed_tools is None
    Server.objects.update(allowed_tools=["get_order"])
    run(declared + said)
    assert Server.objects.get().allowed_tools == allowed


def test_a_dry_run_reports_the_same_and_changes_nothing():
    assert (run(EXAMPLE, dry_run=True), rows()) == (["created"] * 7, 0)


def test_a_person_keeps_what_the_file_does_not_mention():
    run(EXAMPLE)
    assert run("users: [{username: SUPPORT}, {username: finance-1}, {username: admin}]") == ["unchanged"] * 3


@pytest.mark.parametrize(
    "typed",
    [
        codecs.BOM_UTF8 + EXAMPLE.replace("\n", "\r\n").encode(),
        EXAMPLE.encode("utf-16"),
        "---\n" + EXAMPLE.replace("\n", "  \n\n"),
        EXAMPLE.replace("effect: ask", "Effect: Ask").replace("self_approval: false", "self-approval: No"),
        EXAMPLE.replace("[get_order, refund_order]", "get_order , refund_order,").replace("[gpt-4.1]", "gpt-4.1"),
        EXAMPLE.replace("reviewers: finance", "reviewers: Finance").replace("server: store", "server: Store"),
        EXAMPLE.replace("24h", "1 day").replace("token: ", "token: Bearer ").replace("rules:\n", "rules:\n  -\n"),
    ],
    ids=["notepad", "utf-16", "blank lines", "capitals", "lists as text", "names in another case", "other spellings"],
)
def test_the_file_as_people_type_it_says_the_same(typed):
    run(EXAMPLE)
    assert run(typed) == ["unchanged"] * 7


@pytest.mark.parametrize("password", ["0123", "1e3", "true", "2024-01-02", '" spaced "'])
def test_a_password_is_kept_as_typed(password):
    run(f"users:\n  - username: support\n    password: {password}\n")
    assert User.objects.get().check_password(password.strip('"'))


def test_a_group_is_the_same_whatever_spaces_its_name_has():
    run("users: [{username: support, groups: [Night shift]}, {username: admin, groups: [night \xa0shift]}]")
    assert Group.objects.get().user_set.count() == 2


def test_a_variable_is_only_ever_a_value():
    run(EXAMPLE, {**ENVIRONMENT, "SUPPORT_PASSWORD": '", admin: true, x: "${STORE_TOKEN}\r\n'})
    support = User.objects.get(username="support")
    assert (support.is_admin, support.check_password('", admin: true, x: "${STORE_TOKEN}')) == (False, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("${STORE_TOKEN}", "${NOTHING}", "${NOTHING}, but that environment variable is not set"),
        ("${STORE_TOKEN}", "hidden token", "server store: token: The token contains a space"),
        ("${STORE_TOKEN}", "*hidden-token", "Line 19 is not valid YAML"),
        ("${STORE_TOKEN}", "[hidden-token]", "servers, entry 1, token"),
        ("${STORE_TOKEN}", "hidden-a\n    token: hidden-b", "a key is given twice"),
        ('"${SUPPORT_PASSWORD}"', "${SUPPORT_PASSWORD}", "put quotes around"),
        ('"get_*"', "*", "put quotes around"),
        ("    approvals", "\tapprovals", "Indent with spaces"),
        ("reviewers:", "reviewer:", "rules, entry 2, reviewer: Sayso does not know this key"),
        ("    effect: ask\n", "", "rules, entry 2, effect: this key is required"),
        ("effect: ask", "effect: maybe", "rule Refunds: effect"),
        ("    server: store", "    server: shop", "There is no shared server “shop”"),
        ("approvals: 2", "approvals: 0", "rule Refunds: approvals"),
        ("approvals: 2", f"approvals: {10**30}", "rule Refunds: approvals"),
        ("24h", "24", "with its unit"),
        ("24h", "90 days", "at most 30 days"),
        ("name: Refunds", "name: reads", "“reads” is declared twice"),
        ("kind: openai", "kind: other", "provider main: kind"),
        ("[gpt-4.1]", "[]", "Name at least one model"),
        ("http://127.0.0.1:9001", "127.0.0.1:9001", "server store: url"),
        ("username: admin", "username: the admin", "user the admin: username"),
        ("Orders and refunds", '"Orders \\ud800"', "servers, entry 1, description"),
    ],
)
def test_a_mistake_is_named_without_any_secret_and_nothing_is_applied(old, new, cause):
    with pytest.raises(Refused) as refusal:
        run(EXAMPLE.replace(old, new))
    assert cause in str(refusal.value)
    assert ("hidden" in str(refusal.value), rows()) == (False, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "declares nothing"),
        (b"- a list", "declares nothing"),
        (b"users: caf\xe9", "UTF-8"),
        (b"users: " + b"[" * 20 + b"]" * 20, "levels"),
        (b"#" * 2_000_001, "larger than 2 MB"),
    ],
    ids=["empty", "a list", "latin-1", "too deep", "too large"],
)
def test_a_file_that_is_no_declaration_is_refused(content, cause):
    with pytest.raises(Refused, match=cause):
        run(content)


def test_a_rule_that_cannot_be_met_gets_a_warning_and_a_broken_condition_is_refused():
    report = apply(declaration.read(EXAMPLE.encode(), ENVIRONMENT))
    assert report[-1] == "warning: rule Refunds: finance has too few people to approve these calls: 1 of 2."
    with pytest.raises(Refused, match=r"rule Refunds: when: .*“amount” is not known"):
        run(EXAMPLE.replace("args.amount", "amount"))


def test_a_program_gets_its_arguments_and_variables_as_typed():
    run('servers: [{label: notes, command: python, args: [--prefix, "", "~", "null"], env: {NO_COLOR: ""}}]')
    server = Server.objects.get()
    assert (server.args, server.env) == (["--prefix", "", "~", "null"], {"NO_COLOR": ""})
