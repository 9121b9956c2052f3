"""What is checked when a preview is saved, and what other changes to its server leave alone."""

import pytest
from django.core.exceptions import ValidationError

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.lib.errors import Forbidden, in_words
from chatapp.policy import preview_checks, previews
from chatapp.policy.previews import remove_preview, save_preview
from chatapp.servers.actions import save_server
from chatapp.servers.models import DeclaredPreview, Server

pytestmark = pytest.mark.django_db

TEXT = {"type": "string"}
PATH = {"path": "args.path"}
READ = DeclaredPreview("read", PATH)


@pytest.fixture
def server():
    server = Server(label="files", url="https://files.example.com/mcp")
    save_server(server, None)
    for name, more, annotations in [
        ("read", {"since": TEXT, "head": {"type": "integer"}}, {"readOnlyHint": True}),
        ("write", {"head": {"type": "integer"}, "dry-run": {"type": "boolean"}}, {}),
    ]:
        schema = {"properties": {"path": TEXT, **more}, "required": ["path"]}
        server.tools.create(name=name, input_schema=schema, annotations=annotations)
    return server


@pytest.mark.parametrize(
    ("tool", "declared", "words"),
    [
        ("wrote", READ, "The server has no tool “wrote”."),
        ("write", DeclaredPreview("raed", PATH), "tool: The server has no tool “raed”."),
        ("write", DeclaredPreview("read"), "arguments.path: read requires “path”."),
        ("write", DeclaredPreview("read", PATH | {"tail": "3"}), "read has no argument “tail”. It takes path, since"),
        ("write", DeclaredPreview("read", PATH, "args.text"), "diff: write has no argument “text”."),
        ("write", DeclaredPreview("read", PATH, "3"), "diff: This is not text"),
        ("write", DeclaredPreview("read", PATH | {"since": "2027-10-12"}), 'in quotes: "2027-10-12"'),
        ("write", DeclaredPreview("read", PATH | {"head": "1 / 0"}), "it divides by zero"),
        ("write", DeclaredPreview("read", {"path": "string(total.amount)"}), "“total.amount” is not known"),
        ("write", DeclaredPreview("read", {"path": 'sql(args.path, "sqlite").count'}), "sql() has no “count”"),
        ("write", DeclaredPreview("read", {"path": f'"{"x" * 2000}"'}), "longer than 2,000"),
        ("write", DeclaredPreview("read", {f"a{n}": "1" for n in range(51)}), "at most 50 arguments"),
        ("write", DeclaredPreview("write", {"path": "( args['path'] )"}), "the call itself"),
        ("write", DeclaredPreview("write", PATH | {"head": "has(args.head) ? args.head : null"}), "the call itself"),
    ],
)
def test_a_refusal_names_its_cause(server, tool, declared, words):
    with pytest.raises(ValidationError) as refusal:
        save_preview(server, tool, declared, None)
    assert words in in_words(refusal.value)
    assert Server.objects.get().previews == {}


def test_a_dry_run_is_saved_with_cautions(server):
    declared = DeclaredPreview("write", PATH | {"head": "args.head", "dry-run": "true"})
    save_preview(server, "write", declared, None)
    writes, optional = preview_checks.cautions("write", declared, server.listed_tools)
    assert "does not say that it only reads" in writes
    assert "has(args.head) ? args.head : null" in optional
    assert preview_checks.cautions("write", READ, server.listed_tools) == []


def test_only_an_admin_declares_and_only_for_a_shared_server(server):
    support = User.objects.create(username="support")
    with pytest.raises(Forbidden):
        save_preview(server, "write", READ, support)
    with pytest.raises(Forbidden):
        remove_preview(server, "write", support)
    with pytest.raises(ValidationError, match="Only a shared server"):
        save_preview(Server.objects.create(owner=support, label="own"), "write", READ, None)


def test_a_server_has_only_so_many(server, monkeypatch):
    monkeypatch.setattr(previews, "MOST_PREVIEWS", 1)
    save_preview(server, "write", READ, None)
    with pytest.raises(ValidationError, match="at most 1 previews"):
        save_preview(server, "read", DeclaredPreview("read", PATH | {"head": "1"}), None)


def test_a_stale_copy_of_the_server_undoes_nothing(server):
    first, second, third = (Server.objects.get() for _ in range(3))
    save_preview(server, "write", READ, None)
    save_preview(first, "read", DeclaredPreview("read", PATH | {"head": "1"}), None)
    second.url = "https://moved.example.com/mcp"
    save_server(second, None)
    remove_preview(third, "read", None)
    assert Server.objects.get().previews == {"write": READ.as_stored()}
    logged = Entry.objects.filter(action__startswith="server.preview").order_by("id")
    assert [entry.action[15:] for entry in logged] == ["saved", "saved", "removed"]
    assert "path" not in str([entry.facts for entry in logged])
