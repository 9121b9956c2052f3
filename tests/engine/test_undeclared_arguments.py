"""A name that the tool does not declare sways neither a rule nor a reviewer."""

import pytest

from chatapp.calls.models import Call
from chatapp.servers.models import Server
from tests.fakes.library import Library
from tests.fakes.provider import Tool, Use
from tests.fakes.shaped import Shaped
from tests.people import states

ALLOW = {"name": "Allowed", "server": "store", "effect": "allow"}
PUBLIC = {**ALLOW, "tool": "read_*", "when": 'args.path.startsWith("public/")'}
REVIEWED = {"name": "Reviewed", "server": "store", "effect": "ask", "reviewers": "Finance"}
WRITE = {"path": "a.txt", "content": "new"}


@pytest.fixture
def ledger():
    with Shaped("store-token-4f9a1c") as server:
        yield server


def use(name, **arguments):
    return Use(Tool("store", name, arguments))


def test_it_fails_unsent_and_the_model_is_told_what_the_tool_takes(make_team, mode):
    team = make_team(mode, rules=[PUBLIC])
    team.provider.script(
        use("read_multiple_files", paths=["hr/pay.txt"], path="public/a"),
        use("read_everything", path="public/a"),
        use("write_file", **WRITE, dryRun=True),
        use("edit_file", edits=[{"old": "a", "new": "b", "dryRun": True}]),
        use("read_file", path="public/a"),
    )
    assert states(team.support.ask()) == ["failed"] * 4 + ["succeeded"]
    assert team.ledger.calls == [("read_file", {"path": "public/a"})]
    for words in (
        "it has no “path”. It takes “paths”.",
        "It takes no arguments.",
        "it has no “dryRun”. It takes “path”, “content”.",
        "“edits.0” has no “dryRun”. It takes “old”, “new”.",
    ):
        assert words in team.told()


def test_it_is_refused_in_an_edit_and_by_hand(make_team):
    team = make_team(rules=[REVIEWED])
    chat, call = team.propose(Tool("store", "write_file", WRITE))
    invented = {**WRITE, "dryRun": True}
    for reply in (
        team.finance.approve(call, arguments=invented),
        team.support.post(f"servers/{Server.objects.get().pk}/calls", tool="write_file", arguments=invented),
    ):
        assert (reply.status_code, "It takes “path”, “content”" in reply.json()["detail"]) == (422, True)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("write_file", WRITE)])


def test_a_call_that_an_earlier_release_let_wait_is_not_sent(make_team):
    team = make_team(rules=[REVIEWED])
    chat, call = team.propose(Tool("store", "write_file", WRITE))
    stored = Call.objects.get()
    stored.set_arguments({**WRITE, "dryRun": True})
    stored.save()
    team.finance.approve(call)
    assert (team.support.wait(chat)["state"], team.ledger.calls) == ("idle", [])
    assert "it has no “dryRun”" in team.told()


@pytest.mark.parametrize(
    ("rules", "arguments", "state"),
    [
        ([{**ALLOW, "when": "args.dryRun"}], {"dryRun": True}, "pending"),
        ([{**ALLOW, "when": "args.options.dryRun"}], {"options": {"dryRun": True}}, "pending"),
        ([ALLOW, {**REVIEWED, "when": "!has(args.dryRun)"}], {"dryRun": True}, "pending"),
        ([ALLOW, {**REVIEWED, "when": "has(args.force)"}], {"force": True}, "pending"),
        ([{**ALLOW, "when": 'args.labels.stage == "test"'}], {"labels": {"stage": "test"}, "more": 1}, "succeeded"),
    ],
)
def test_where_a_tool_takes_more_such_a_name_can_only_make_the_rules_stricter(make_team, rules, arguments, state):
    team = make_team(rules=rules)
    _, call = team.propose(Tool("store", "deploy", arguments))
    assert (call["state"], team.ledger.calls) == (state, [("deploy", arguments)] * (state == "succeeded"))


def test_such_a_name_in_an_earlier_call_allows_no_later_one(make_team):
    seen = {**ALLOW, "name": "Read first", "tool": "write_file"}
    seen["when"] = "recent.exists(c, has(c.args.path) && c.args.path == args.path)"
    team = make_team(rules=[{**ALLOW, "tool": "read_*"}, seen])
    for read, state in (("read_loosely", "pending"), ("read_file", "succeeded")):
        team.provider.script(use(read, path="a.txt"), use("write_file", **WRITE))
        assert states(team.support.ask()) == ["succeeded", state]
    assert team.ledger.count("write_file") == 1


def test_every_card_marks_such_names_and_they_are_sent_once_approved(make_team, mode):
    team = make_team(mode, rules=[REVIEWED])
    arguments = {"labels": {"any": "key"}, "options": {"region": "eu", "<safe>": True}, "dryRun": True}
    chat, call = team.propose(Tool("store", "deploy", arguments))

    def assert_marked(username, path):
        page = team.browser(username).get(path).text
        assert (page.count('class="undeclared"'), "may ignore this" in page) == (2, True)
        assert "may ignore &lt;safe&gt;." in page

    assert_marked("support", f"/chats/{chat['id']}/")
    assert_marked("finance-1", f"/calls/{call['id']}/")
    assert "dry run true" not in team.browser("finance-1").get("/approvals/").text
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("deploy", arguments)])
    assert_marked("admin", f"/activity/{call['id']}/")


def test_a_prompt_is_not_fetched_with_an_argument_that_it_lacks(make_team):
    team = make_team()
    with Library() as library:
        own = {"name": "Own team", "tool": "prompts/get", "when": 'args.arguments.team != "support"', "effect": "deny"}
        team.declare(servers=[{"label": "library", "url": library.url}], rules=[own])
        path = f"servers/{Server.objects.get(label='library').pk}/prompts"
        reply = team.support.post(path, name="apologise", arguments={"customer": "A", "team": "support"})
        assert (reply.status_code, library.reads) == (422, [])
        assert "It takes: customer, tone." in reply.json()["detail"]
