"""`sayso export` writes a file that changes nothing, and that sets an empty installation up in the same way."""

import json
import re
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.operations.config.checking import check
from chatapp.operations.config.export import Export
from chatapp.operations.config.hiding import Variables
from chatapp.policy.actions import delete_server
from chatapp.policy.models import Rule
from chatapp.providers.models import Provider
from chatapp.servers.models import Server, Tool
from tests.notifications.setting import SECRET
from tests.operations.as_code import STORE_TOOLS, declared

pytestmark = pytest.mark.django_db

SECRETS = {
    "MAIN_API_KEY": "hidden-key",
    "STORE_TOKEN": "hidden-token",
    "STORE_X_TEAM": "hidden-header",
    "WIKI_KEY": "hidden",
    "WIKI_OAUTH_CLIENT_SECRET": "hidden-client",
    "DATABASE_SERVER_URL": "https://db.example.com/mcp?k=hidden",
    "LOCAL_ARG_3": "hidden-argument",
    "LOCAL_ARG_4": "postgresql://app:hidden@db/app",
    "LOCAL_MODE": "hidden-variable",
    "HOOK_CHANNEL_URL": "https://hooks.example.com/hidden",
    "HOOK_CHANNEL_SECRET": SECRET,
}
RICH = """
users:
  - {username: admin, admin: true, password: hidden-password, email: admin@example.com, private_addresses: true}
  - {username: finance-1, groups: ["Finance, EU", Legal]}
  - {username: former, active: false}
  - {username: bot, service: true, owners: Legal}
providers:
  - name: main
    api_key: ${MAIN_API_KEY}
    honours_approvals: false
    web_search: true
    models:
      - gpt-5
      - {name: "4.10", default: true, groups: Legal, context_window: 1k, input_price: 1.875, output_price: 0}
  - {name: builtin, kind: builtin}
servers:
  - label: store
    url: https://store.example.com/mcp
    token: ${STORE_TOKEN}
    headers: {X-Team: "${STORE_X_TEAM}"}
    mode: hosted
    allowed_tools: []
    groups: [Legal]
    agents: false
    timeout: 0.5s
  - label: wiki
    url: https://wiki.example.com/${WIKI_KEY}/mcp
    per_user: true
    oauth_client_id: sayso
    oauth_client_secret: ${WIKI_OAUTH_CLIENT_SECRET}
    oauth_scopes: read write
    masked_fields: ["*iban"]
    repeatable_tools: [search]
  - {label: database, url: "https://db.example.com/mcp?k=hidden"}
  - label: local
    command: python
    args: [server.py, --token, "${LOCAL_ARG_3}", "${LOCAL_ARG_4}", "", "~", "null", /srv/public]
    env: {MODE: "${LOCAL_MODE}", EMPTY: ""}
rules:
  - {name: Reads, server: wiki, tool: "get_*", effect: allow, enabled: false}
  - name: Refunds
    server: store
    when: "total.amount > 500\\n  || count > 3"
    effect: ask
    reviewers: Finance, EU
    self_approval: true
    require_note: true
    expires: 90 min
    per: args.order_id
    window: 7d
    message: Ask first.
  - {name: The rest, effect: deny, fallback: true}
channels:
  - {name: Hook, kind: webhook, url: "${HOOK_CHANNEL_URL}", secret: "${HOOK_CHANNEL_SECRET}", enabled: false}
budgets:
  - {user: bot, monthly: 1500.50, warn_at: 50}
  - {group: Legal, monthly: 100}
controls: {personal_servers: false, personal_hosts: ["*.example.com"], sensitive_fields: []}
"""


def run(text):
    return apply(declaration.read(text.encode(), SECRETS))


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def assert_changes_nothing(text):
    before = Entry.objects.count()
    report = [line for line in run(text) if not line.startswith(("warning", "note")) or "It keeps" in line]
    assert ([line for line in report if not line.endswith(": unchanged")], Entry.objects.count()) == ([], before), text


def assert_round_trip(set_up):
    with undone():
        set_up()
        text = Export().text
        assert_changes_nothing(text)
    with undone():
        run(text)
        assert Export().text == text
    return text


def test_a_rich_set_up_comes_back_whole_and_without_its_secrets():
    text = assert_round_trip(lambda: run(RICH))
    assert ("hidden" in text, SECRET in text, "password:" in text) == (False, False, False)
    assert set(re.findall(r"(?m)^#   (\w+):", text)) == set(SECRETS)
    run(text)
    assert_changes_nothing(RICH.replace("password: hidden-password, ", ""))


FILLED = """
providers:
  - {name: main, kind: compatible, base_url: "https://models.example.com/${A}/v1", project: "${B}", models: [small]}
servers:
  - {label: whole, url: "${URL}", description: "Ask for ${A}, then ${'$'}{${B}}"}
  - {label: host, url: "https://${A}.example.com/mcp"}
  - {label: both, url: "https://${A}.example.com/${B}/mcp"}
  - {label: local, command: "/opt/${A}/run", args: ["${B}", "--vault=${A}", "/srv/${A}/${A}", plain]}
rules:
  - {name: Code word, effect: deny, when: 'args.word != "${B}"'}
"""


def test_a_value_that_came_from_a_variable_is_not_exported_however_plain_it_looks():
    values = {"A": "walnut", "B": "almond", "URL": "https://pecan.example.com/mcp"}
    apply(declaration.read(FILLED.encode(), values))
    apply(declaration.read(b'servers: [{label: later, command: run, args: ["${B}"]}]', {"B": "cashew"}))
    export = Export()
    assert re.findall("walnut|almond|pecan|cashew", export.text) == []
    assert all(kept in export.text for kept in ("${URL}", "https://${A}.example.com/mcp", "--vault=${A}", "plain"))
    report = apply(declaration.read(export.text.encode(), export._variables._values))
    assert [line for line in report if not line.startswith(("warning", "note")) and "unchanged" not in line] == []


def test_an_empty_installation_exports_a_file_that_applies():
    assert "rules: []" in assert_round_trip(lambda: None)


def test_what_was_not_made_by_a_file_is_left_as_it_is():
    run(RICH)
    admin = User.objects.get(username="admin")
    User.objects.create(username="invited", chose_name=True).groups.add(Group.objects.create(name="Two\u00a0 spaces"))
    User.objects.get(username="invited").groups.create(name="legal")
    Provider.objects.filter(name="main").update(from_environment=True)
    Provider.objects.filter(name="builtin").update(base_url="http://127.0.0.1:1", api_key="hidden")
    own = Server.objects.create(owner=admin, label="personal", url="https://own.example.com/mcp")
    Rule.objects.create(owner=admin, server=own, name="personal")
    delete_server(Server.objects.get(label="store"), admin)
    export = Export()
    assert_changes_nothing(export.text)
    assert export.warnings == ["rule Refunds: It is left out, since its server store was removed."]
    assert re.findall(r"personal\b|hidden|Refunds", export.text) == []


PIECES = ["${", "}", "${HOME}", "${'$'}", "$", "'", '"', "null", "~", ",", "\u00a0", " ", "#", ": ", "- ", "\\", "é😀"]
PIECES += ["true", "010", "*", "&a", "```", "\n", "\r\n", "\t", "\u2028", "\x85", "\ufeff", "[", "|", "%", "<<", "="]
AWKWARD = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)


@settings(max_examples=25)
@given(name=AWKWARD, words=AWKWARD, group=AWKWARD, seconds=st.integers(1, 30 * 86400))
def test_awkward_text_comes_back(name, words, group, seconds):
    def set_up():
        reviewers = Group.objects.create(name=" ".join(group.split()))
        User.objects.create(username="null", chose_name=True).groups.add(reviewers)
        server = Server.objects.create(label="true", url="https://store.example.com/mcp", description=words)
        Server.objects.update(masked_fields=[name, words], allowed_tools=["null", "no"])
        server.groups.add(reviewers)
        when = f"args.text == {json.dumps(words, ensure_ascii=False)} // {' '.join(name.split())}\n  || count > 1"
        expires = timedelta(seconds=seconds)
        Rule.objects.create(name=name, tool=name, when=when, message=words, reviewers=reviewers, expires=expires)

    assert_round_trip(set_up)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("-y @modelcontextprotocol/server-filesystem /srv/public", None),
        ("-m mcp_server_git --repository ./app --port 5432 --mode=restricted -e GITHUB_TOKEN", None),
        ("--token abc --api-key=abc -p abc -pabc1 -e PASSWORD=abc", "--token ? --api-key=? -p ? ? -e PASSWORD=?"),
        ("https://a.example/mcp https://a.example/mcp?k=a mysql://u:p@db", "https://a.example/mcp ? ?"),
        ("correct-horse-battery-staple abcdefghij== hunter2", "? ? ?"),
    ],
)
def test_an_argument_that_could_be_a_secret_is_hidden(arguments, shown):
    hidden = " ".join(Variables().hide_in_arguments(arguments.split(), "local", "a server"))
    assert re.sub(r"\$\{\w+\}", "?", hidden) == (shown or arguments)


def test_no_variable_is_used_twice_or_is_one_of_saysos_own():
    variables = Variables()
    names = [variables.hide("secret", name, "") for name in ("a-b token", "a_b token", "sayso url", "1st", "redis url")]
    assert names == ["${A_B_TOKEN}", "${A_B_TOKEN_2}", "${THE_SAYSO_URL}", "${THE_1ST}", "${THE_REDIS_URL}"]


def test_an_export_with_its_listings_passes_a_check(tmp_path):
    file = tmp_path / "out" / "sayso.yaml"
    file.parent.mkdir()
    with undone():
        apply(declared(tmp_path))
        for tool in STORE_TOOLS["tools"]:
            Tool.objects.create(server=Server.objects.get(), name=tool["name"], input_schema=tool["inputSchema"])
        file.write_text(Export(file.parent, tmp_path / "listings").text)
    findings = check(declaration.read(file.read_bytes(), {}, file.parent))
    assert ("listing: ../listings/store.json" in file.read_text(), findings.problems) == (True, [])


def test_a_file_with_tests_is_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.setattr("chatapp.operations.migrating.migrate_existing", lambda: None)
    (file := tmp_path / "sayso.yaml").write_text("tests: []")
    with pytest.raises(CommandError, match="has tests"):
        call_command("export", file)
    assert file.read_text() == "tests: []"
