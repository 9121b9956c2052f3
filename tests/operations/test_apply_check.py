"""`sayso apply --check`, and saved listings."""

import json
import sys
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from chatapp.lib.errors import Refused
from chatapp.operations.config import listings
from chatapp.operations.config.checking import check
from tests.fakes import local_server
from tests.operations.as_code import CAP, READS, STORE, STORE_TOOLS, USERS, declared, refund, write


def problems(folder, **sections):
    return check(declared(folder, without_secrets=True, **sections)).problems


def test_a_misspelt_deny_rule_and_the_test_that_it_fails_are_both_named(db, tmp_path):
    warning, failure = problems(tmp_path, rules=[{**CAP, "tool": "refund_ordr"}], tests=[refund(600, "deny")])
    assert ("warning: rule Cap" in warning, "refund_ordr" in warning, "Expected deny" in failure) == (True, True, True)


def test_no_secret_is_needed_beside_saved_listings(db, tmp_path):
    sections = {
        "users": [*USERS, {"username": "admin", "password": "${PASSWORD}"}],
        "providers": [{"name": "main", "base_url": "${BASE}", "api_key": "${KEY}", "models": ["gpt-4.1"]}],
        "servers": [
            {**STORE, "url": "${STORE_URL}", "token": "${TOKEN}", "headers": {"X-Key": "${HEADER}"}},
            {**STORE, "label": "other", "url": "https://${HOST}:${PORT}/mcp"},
            {"label": "local", "command": "not-installed", "env": {"KEY": "${KEY}"}, "listing": "store.json"},
        ],
        "channels": [
            {"name": "Hook", "kind": "webhook", "url": "${HOOK}", "secret": "${SECRET}"},
            {"name": "Slack", "kind": "apprise", "url": "${SLACK}"},
        ],
        "tests": [refund(600, "deny"), refund(600, "ask", server="other")],
    }
    assert problems(tmp_path, **sections) == []


def test_a_variable_that_a_rule_needs_must_be_set(tmp_path):
    with pytest.raises(Refused, match="LIMIT"):
        declared(tmp_path, without_secrets=True, rules=[{**CAP, "when": "args.amount > ${LIMIT}"}])


def test_a_server_without_its_secret_is_not_contacted_and_its_rules_are_not_checked(db, tmp_path, ledger):
    servers = [{"label": "store", "url": ledger.url, "token": "${TOKEN}"}]
    found = problems(tmp_path, servers=servers, rules=[READS, {"name": "Any", "tool": "drop_*", "effect": "deny"}])
    assert [line.split(": ")[1] for line in found] == ["server store", "rule Any", "rule Reads"]
    assert ("${TOKEN} is not set" in found[0], ledger.headers) == (True, {})


def test_a_rule_cannot_be_checked_against_no_tools(db, tmp_path):
    (tmp_path / "store.json").write_text("[]")
    assert problems(tmp_path, rules=[CAP]) == ["not checked: rule Cap: No server that it covers lists any tools."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("saved", [STORE_TOOLS, STORE_TOOLS["tools"], {"jsonrpc": "2.0", "result": STORE_TOOLS}])
def test_a_listing_is_read_as_people_save_it(tmp_path, saved, encoding):
    (file := tmp_path / "store.json").write_text(json.dumps(saved), encoding=encoding)
    assert [tool["name"] for tool in listings.read(file)] == ["get_order", "refund_order"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not JSON. Line 1"),
        (b'["\xe9"]', "not JSON in UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'["get_order"]', "not a tools/list result"),
        (b'{"error": {"code": -32601}}', "not a tools/list result"),
        (b'{"tools": [], "nextCursor": "2"}', "only the first page"),
    ],
    ids=range(6),
)
def test_what_is_not_a_listing_is_named(tmp_path, content, words):
    (file := tmp_path / "store.json").write_bytes(content)
    with pytest.raises(Refused, match=words):
        listings.read(file)


def test_a_check_never_runs_on_a_real_database(db, tmp_path):
    with pytest.raises(CommandError, match="Run a check as"):
        call_command("apply", write(tmp_path), check=True)


@pytest.mark.slow
def test_the_command_lists_real_servers_saves_their_tools_and_leaves_nothing_behind(product, ledger, tmp_path):
    scratch, calls = tmp_path / "scratch", tmp_path / "calls"
    scratch.mkdir()
    product.env |= {"TMPDIR": str(scratch), "DATABASE_URL": "only for the file", "SAYSO_STORE_TOKEN": ledger.token}
    local = {"command": sys.executable, "args": [local_server.__file__, str(calls)], "env": {"DB": "${DATABASE_URL}"}}
    servers = [
        {**STORE, "url": ledger.url, "token": "${SAYSO_STORE_TOKEN}"},
        {"label": "local", "listing": "saved/local.json", **local},
    ]
    file = write(tmp_path, servers=servers, tests=[refund(600, "deny"), refund(600, "allow", name="Wrong")])
    done = product.run("apply", file, "--chec", "--save-listings", check=False)
    assert (done.returncode, done.stdout.splitlines()[-2]) == (1, "tests: 1 of 2 passed"), done.stdout + done.stderr
    assert [len(listings.read(tmp_path / name)) for name in ("store.json", "saved/local.json")] == [4, 1]
    left = [product.data, Path(product.env["XDG_STATE_HOME"]), calls]
    assert (ledger.calls, [path for path in left if path.exists()]) == ([], [])
    assert not list(scratch.glob("sayso-check-*/*"))
