"""The `previews` of a server in an `apply` file."""

import json

import pytest

from chatapp.audit.models import Entry
from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.operations.config.checking import check
from chatapp.operations.config.export import Export
from chatapp.policy import conditions
from chatapp.policy.facts import Facts
from chatapp.servers.models import DeclaredPreview, Server
from tests.operations.as_code import STORE, declared, refund

pytestmark = pytest.mark.django_db

HEAD = "servers:\n  - label: store\n    url: https://store.example.com/mcp\n"
ORDER = {"tool": "get_order", "arguments": {"order_id": "args.order_id"}}


def run(previews="", head=HEAD, **options):
    return apply(declaration.read(f"{head}    {previews}\n".encode(), {}), **options)


def stored():
    return Server.objects.get().previews


def store_with(**previews):
    return [{**STORE, "previews": previews}]


def test_previews_are_declared_once_and_audited():
    text = """previews:
      refund_order: {tool: get_order, arguments: {order_id: args.order_id}}
      write_file: {tool: read_text_file, arguments: {path: args.path}, diff: args.content, recheck: false}
      execute_sql: {tool: execute_sql, arguments: {sql: 'sql(args.sql, "postgres").count_query'}}"""
    assert run(text) == ["server store: created"]
    assert run(text) == ["server store: unchanged"]
    server = Server.objects.get()
    assert server.preview_of("refund_order") == DeclaredPreview(**ORDER)
    assert server.preview_of("write_file") == DeclaredPreview(
        "read_text_file", {"path": "args.path"}, "args.content", recheck=False
    )
    assert Entry.objects.filter(action="server.preview_saved").count() == 3


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("true", True),
        ("True", True),
        ("3", 3),
        ("-1.5", -1.5),
        ("'\"json\"'", "json"),
        ('""', ""),
        ("[]", []),
        ('[id, "a \\"b\\" é", 2, null]', ["id", 'a "b" é', 2, None]),
        ("[args.path]", ["/srv/a"]),
        ("{Where: {path: args.path, deep: no}}", {"Where": {"path": "/srv/a", "deep": "no"}}),
    ],
)
def test_a_constant_means_itself_also_after_an_export(written, value):
    run(f"previews: {{write: {{tool: read, arguments: {{dryRun: {written}, absent: null}}}}}}")
    [(name, source)] = stored()["write"]["arguments"].items()
    found = conditions.value_of(source, Facts(None, frozenset(), "write", arguments={"path": "/srv/a"}))
    assert (name, json.dumps(found, sort_keys=True)) == ("dryRun", json.dumps(value, sort_keys=True))
    assert apply(declaration.read(Export().text.encode(), {})) == ["server store: unchanged"]


@pytest.mark.parametrize(
    ("preview", "words"),
    [
        ("{tool: read, arguments: {format: json}}", "preview of write: arguments.format: .* in YAML '\"json\"'"),
        ("{tool: read, arguments: {path: /srv/a}}", "put it in quotes"),
        ("{tool: read, diff: args.content +}", "preview of write: diff: This cannot be used"),
        ("{tool: read, args: {path: args.path}}", "previews, write, args: Sayso does not know this key"),
        ("{arguments: {path: args.path}}", "write, tool: this key is required"),
        ("read", "write: expected keys with values"),
        ("{tool: read, arguments: [path]}", "not a JSON object"),
        ("{tool: read, recheck: sometimes}", "recheck: .*boolean"),
        ("{tool: write}", "the call itself"),
        ("{tool: write, arguments: {path: args.path}}", "the call itself"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(preview, words):
    with pytest.raises(Refused, match=words):
        run(f"previews: {{write: {preview}}}")
    assert not Server.objects.exists()


def test_previews_that_are_left_out_stay_and_those_that_are_given_replace_all():
    run("previews: {write: {tool: read}, move: {tool: read}}")
    moved = HEAD.replace("store.example", "shop.example")
    assert run("previews:", moved)[1:] == [
        "warning: server store: It keeps what is stored for previews, which the file leaves out."
    ]
    assert run("previews: {}", moved, dry_run=True) == ["server store: updated (previews)"]
    assert sorted(stored()) == ["move", "write"]
    run("previews: {move: {tool: read}}", moved)
    assert list(stored()) == ["move"]
    run("previews: {}", moved)
    assert (stored(), Entry.objects.filter(action="server.preview_removed").count()) == ({}, 2)


def test_a_preview_that_does_not_fit_the_tools_is_stored_with_a_warning(tmp_path):
    report = apply(declared(tmp_path, servers=store_with(refund_ordr=ORDER), tests=[refund(600, "deny")]))
    assert "warning: server store: preview of refund_ordr: The server has no tool “refund_ordr”." in report
    assert list(stored()) == ["refund_ordr"]


def test_a_check_fails_on_a_misfit(tmp_path):
    preview = {"tool": "get_order", "arguments": {"order_id": "args.order"}}
    [problem] = check(declared(tmp_path, servers=store_with(refund_order=preview))).problems
    assert "refund_order has no argument “order”" in problem


def test_a_check_only_notes_that_a_tool_does_not_say_that_it_reads(tmp_path):
    findings = check(declared(tmp_path, servers=store_with(refund_order=ORDER)))
    assert findings.problems == []
    assert any("get_order does not say that it only reads" in line for line in findings.done)
