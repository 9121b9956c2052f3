"""Local servers, which only the apply file declares."""

import re

import pytest

from chatapp.servers.models import Server
from tests.fakes.provider import Tool
from tests.product import MANAGE

SHOWS_ENVIRONMENT = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("env")
@server.tool()
def names() -> str:
    return " ".join([*os.environ, os.environ["NOTES_KEY"]])
server.run()
"""


@pytest.mark.slow
def test_the_example_in_the_docs_runs_through_the_gate(hosted, tmp_path):
    [source] = re.findall(r"(?s)```python\n(.*?)```", (MANAGE.parent / "docs/servers.md").read_text())
    (tmp_path / "notes.py").write_text(source)
    hosted.declare(servers=[{"label": "notes", "command": "python", "args": ["notes.py"], "cwd": str(tmp_path)}])
    chat, call = hosted.propose(Tool("notes", "add_note", {"text": "Call the supplier"}))
    assert (call["state"], call["mode"], (tmp_path / "notes.txt").exists()) == ("pending", "direct", False)
    hosted.support.approve(call)
    hosted.support.wait(chat)
    assert (tmp_path / "notes.txt").read_text() == "Call the supplier\n"


@pytest.mark.slow
def test_it_gets_its_own_variables_and_none_of_ours(direct, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    server = {
        "label": "env",
        "command": "python",
        "args": ["-c", SHOWS_ENVIRONMENT],
        "env": {"NOTES_KEY": "key-55aa01"},
    }
    direct.declare(servers=[server], rules=[{"name": "Env", "server": "env", "effect": "allow"}])
    names = direct.propose(Tool("env", "names"))[1]["result"].split()
    assert (names[-1], [name for name in names if name.startswith(("OPENAI", "SAYSO"))]) == ("[secret]", [])


@pytest.mark.parametrize(
    ("command", "args", "cause"),
    [("no-such-program", [], "could not be started"), ("python", ["-c", "exit('No licence')"], "ended before")],
)
def test_a_program_that_does_not_start_is_named_and_left_out(direct, command, args, cause):
    direct.declare(servers=[{"label": "notes", "command": command, "args": args}])
    [notice] = direct.support.ask("Hello")["notices"]
    assert ("“notes” was left out" in notice, cause in notice) == (True, True)
    assert ("No licence" in Server.objects.get(label="notes").error_detail) == bool(args)


def test_no_form_sets_or_shows_a_command(direct):
    direct.declare(servers=[{"label": "notes", "command": "no-such-program", "args": ["private-argument"]}])
    admin, local = direct.browser("admin"), Server.objects.get(label="notes")
    change = f"/admin/servers/server/{local.pk}/change/"
    assert "private-argument" not in admin.get(change).text + admin.get(f"/servers/{local.pk}/").text
    assert admin.post(change, {"label": "notes", "description": "Notes", "command": "other"}).status_code == 302
    assert admin.post("/servers/new/", {"label": "mine", "mode": "auto", "command": "other"}).status_code == 200
    assert list(Server.objects.exclude(command="").values_list("command", "description")) == [(local.command, "Notes")]
