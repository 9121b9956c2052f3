"""The manual's examples, run as they are written. The guides, local servers and receipts have tests of their own."""

import json
import re
import shutil
import socket
from contextlib import closing

import pytest

from chatapp.lib.environment import mail_settings, oidc_settings
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.policy import conditions
from chatapp.servers import importing
from tests import people
from tests.docs.manual import PAGES, blocks, quoted, shell, table
from tests.fakes.provider import Say, Use
from tests.fakes.receivers import HttpReceiver
from tests.notifications.setting import SECRET, webhook
from tests.operations.as_code import STORE_TOOLS
from tests.policy import made_up

DECLARATIONS = {
    f"{page}-{number}": block
    for page, path in PAGES.items()
    if path.parent.name != "guides"
    for number, block in enumerate(blocks(page, "yaml"), 1)
}
VALUES = {"HOOK_SECRET": SECRET, "SLACK_WEBHOOK_URL": "https://hooks.slack.com/services/T0000/B0000/0000"}
PART = {"order_id": 1, "amount": 300}
# For each condition of docs/rules.md, facts under which it holds, and facts under which it does not.
EARLIER = [made_up.earlier(PART)]
CONDITIONS = {
    "Catch a large refund made in parts": ({"arguments": PART, "before": EARLIER}, {"arguments": PART}),
    "Tell whether the order was looked up": (
        {"arguments": PART, "before": [made_up.earlier(PART, tool="get_order")]},
        {"arguments": PART, "before": EARLIER},
    ),
    "Let a report run": ({"arguments": {"sql": "select sum(amount) from orders"}}, {"arguments": {"sql": "do $$ $$"}}),
    "Stop a path that leaves a folder": (
        {"arguments": {"path": "/srv/public/../hr/pay.txt"}},
        {"arguments": {"path": "/srv/public/a.txt"}},
    ),
    "Ask before 9 in the morning": ({"now": made_up.NOON.replace(hour=7)}, {"now": made_up.NOON.replace(hour=8)}),
    "Ask once a chat has read from the web": ({"hosted_tools": lambda: ["web_search"]}, {"origin": "agent"}),
    "Hold mail that leaves the company": (
        {"arguments": {"to": "team@example.com, team@example.org"}},
        {"arguments": {"to": "Team@Example.com"}},
    ),
    "Test an optional argument": ({"arguments": {"force": True}}, {}),
}


@pytest.mark.parametrize("name", DECLARATIONS)
def test_each_declaration_applies_after_the_first(db, monkeypatch, tmp_path, name):
    (tmp_path / "store.json").write_text(json.dumps(STORE_TOOLS))
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"It looked up {host}"))
    for block in (DECLARATIONS["configuration.md-1"], DECLARATIONS[name]):
        values = {variable: VALUES.get(variable, people.PASSWORD) for variable in re.findall(r"\$\{(\w+)\}", block)}
        report = apply(declaration.read(block.encode(), values, tmp_path))
    assert any(re.search(": (created|updated|unchanged)", line) for line in report)


def test_each_condition_holds_when_it_should():
    for purpose, written in table("rules.md", "To", "Write"):
        cases = [made_up.call(**facts) for facts in CONDITIONS[purpose]]
        assert [conditions.holds(written.strip("`"), facts) for facts in cases] == [True, False], purpose


def test_each_text_to_paste_gives_its_server():
    examples = [example for row in table("servers.md", "Kind", "Example") for example in quoted(row[1])]
    assert [[draft.url for draft in importing.read(each).drafts] for each in examples] == 5 * [
        ["https://wiki.example/mcp"]
    ]


def test_the_settings_for_sign_on_and_mail_are_read():
    [block] = blocks("people.md", "sh")
    sign_on = oidc_settings(dict(line.split("=", 1) for line in block.splitlines()))
    assert sign_on.groups == (("finance-team", "Finance"), ("Support", "Support"))

    urls, [sender] = (quoted(example) for _, example in table("notices.md", "Variable"))
    read = [mail_settings(url, sender) for url in urls]
    ways = [(each["EMAIL_PORT"], each["EMAIL_USE_TLS"], each["EMAIL_USE_SSL"]) for each in read]
    assert ways == [(587, True, False), (465, False, True), (25, False, False)]


def test_a_webhook_has_the_fields_that_are_shown(direct):
    [shown] = map(json.loads, blocks("notices.md", "json"))
    with closing(HttpReceiver()) as receiver:
        direct.declare(channels=[webhook(receiver.up())])
        direct.propose(people.refund)
        sent = receiver.posts[0].json
    assert (sent.keys(), sent["data"].keys(), sent["type"]) == (shown.keys(), shown["data"].keys(), shown["type"])


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
def test_the_api_script_asks_for_a_refund_and_approves_it(product, provider, ledger):
    product.apply(people.declaration(provider, ledger, rules=()))
    provider.script(Use(people.refund), Say("Refunded."))
    [script] = blocks("api.md", "sh")
    said = shell(product.start(), script.replace("http://127.0.0.1:8000", product.url))
    assert (ledger.count("refund_order"), "Refunded." in said, "event: end" in said) == (1, True, True)
