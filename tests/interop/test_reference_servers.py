"""The reference servers filesystem, memory, git and time, as local programs."""

import json
import subprocess

import pytest

from chatapp.servers.models import Tool
from tests.interop import official
from tests.interop.using import LABEL, Usage, local
from tests.people import states

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]


def offered(team):
    """How many tools the model got. The fake provider refuses a name or a schema that OpenAI would."""
    count = len(team.provider.requests[-1]["tools"])
    assert count == Tool.objects.filter(server__label=LABEL).count()
    return count


def test_a_denied_write_leaves_no_file_and_an_approved_one_does(direct, tmp_path):
    files = Usage(direct, local(official.node("server-filesystem", tmp_path)), allowed=["read_*"])
    note, text = tmp_path / "note.txt", "Grüße\r\n  世界\n"
    write = ("write_file", {"path": str(note), "content": text})

    assert files.decide(files.ask(write), direct.support.deny)["state"] == "denied"
    assert (list(tmp_path.iterdir()), offered(direct)) == ([], 14)

    chat = files.ask(write)
    assert not note.exists()
    assert files.decide(chat, direct.support.approve)["state"] == "succeeded"
    assert note.read_bytes() == text.encode()

    # The server sends the text twice, the second time as structured content.
    assert files.ask(("read_text_file", {"path": str(note)}))["calls"][0]["result"] == text
    [missing] = files.ask(("read_text_file", {"path": str(tmp_path / "none.txt")}))["calls"]
    assert (missing["state"], missing["failure"], "ENOENT" in direct.told()) == ("failed", "tool", True)


def test_memory_keeps_an_approved_entity_through_a_denied_deletion(direct, tmp_path):
    store = tmp_path / "memory.jsonl"
    memory = Usage(direct, local(official.node("server-memory"), env={"MEMORY_FILE_PATH": str(store)}), ["read_graph"])
    order = {"name": "Order 1042", "entityType": "order", "observations": ["Arrived broken"]}

    memory.decide(memory.ask(("create_entities", {"entities": [order]})), direct.support.approve)
    memory.decide(memory.ask(("delete_entities", {"entityNames": ["Order 1042"]})), direct.support.deny)
    assert json.loads(store.read_text()) == {"type": "entity", **order}

    [graph] = memory.ask(("read_graph", {}))["calls"]
    assert (json.loads(graph["result"]), offered(direct)) == ({"entities": [order], "relations": []}, 9)


def test_git_commits_once_and_only_when_approved(direct, tmp_path):
    env = {"PATH": official.PATH, "HOME": str(tmp_path)}
    repository = tmp_path / "repository"

    def git(*arguments):
        return subprocess.check_output(["git", "-C", repository, *arguments], env=env, text=True)

    repository.mkdir()
    (tmp_path / ".gitconfig").write_text("[user]\nname = support\nemail = support@example.com\n")
    git("init", "--quiet")
    git("commit", "--quiet", "--allow-empty", "--message", "Start")
    (repository / "note.txt").write_text("Refund 1042")
    server = local(official.python("mcp-server-git", "--repository", repository), env={"HOME": str(tmp_path)})
    tools, at = Usage(direct, server, ["git_add", "git_status"]), {"repo_path": str(repository)}

    chat = tools.ask(
        ("git_add", {**at, "files": ["note.txt"]}), ("git_status", at), ("git_commit", {**at, "message": "Add a note"})
    )
    assert (states(chat), git("log", "--format=%s")) == (["succeeded", "succeeded", "pending"], "Start\n")
    assert "new file:   note.txt" in direct.told()
    commit = tools.decide(chat, direct.support.approve)
    assert git("log", "--format=%s") == "Add a note\nStart\n"
    assert (git("rev-parse", "HEAD").strip() in commit["result"], offered(direct)) == (True, 12)


def test_time_converts_and_its_error_reaches_the_model(direct):
    time = Usage(direct, local(official.python("mcp-server-time", "--local-timezone", "UTC")), ["*"])
    converted, refused = time.ask(
        ("convert_time", {"source_timezone": "UTC", "time": "09:00", "target_timezone": "Asia/Tokyo"}),
        ("get_current_time", {"timezone": "Mars/Olympus"}),
    )["calls"]
    assert json.loads(converted["result"])["target"]["datetime"].endswith("T18:00:00+09:00")
    assert (refused["state"], refused["failure"], offered(direct)) == ("failed", "tool", 2)
    assert "Invalid timezone" in direct.told()
