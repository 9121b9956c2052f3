"""Editing, regenerating and stepping between versions, with side effects counted at the server."""

import pytest

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.chats import actions
from chatapp.chats.attachments import add_drafts
from chatapp.chats.models import Attachment, Conversation
from chatapp.lib.files import File
from tests.fakes.provider import Say, Use
from tests.people import READS, SMALL, answer, eventually, lookup, refund, refund_of, states


def act(team, chat, verb, turn=-1, **body):
    turn_id = turn if isinstance(turn, str) else chat["turns"][turn]["id"]
    reply = team.support.post(f"turns/{turn_id}/{verb}", **body)
    assert reply.status_code in (200, 202), reply.content
    return team.support.wait(chat)


def said(chat):
    return [message["text"] for message in chat["messages"]]


def test_an_edit_is_a_branch_and_each_version_comes_back_as_it_was_left(team):
    team.provider.script(*map(Say, ["A1", "B1", "B2", "C1", "A2", "D1"]))
    chat = team.support.say(team.support.ask("a"), "b")
    chat = act(team, chat, "regenerate")
    assert said(chat) == ["a", "A1", "b", "B2"]
    assert "B1" not in team.told()
    chat = team.support.say(act(team, chat, "view", chat["turns"][1]["versions"][0]), "c")

    chat = act(team, chat, "edit", 0, text="other")
    assert said(chat) == ["other", "A2"]
    assert "A1" not in team.told()
    chat = act(team, chat, "view", chat["turns"][0]["versions"][0])
    assert said(chat) == ["a", "A1", "b", "B1", "c", "C1"]
    assert answer(team.support.say(chat, "d")) == "D1"
    assert [text for text in ("A1", "B1", "B2", "C1", "A2") if f'"{text}"' in team.told()] == ["A1", "B1", "C1"]


def test_an_allowed_write_asks_before_it_runs_in_a_second_branch(team):
    team.declare(rules=[READS, {**SMALL, "name": "Refunds"}])
    team.provider.script(Use(lookup, refund), Say("Refunded."), Use(lookup, refund), Say("Again."))
    first = team.support.ask()
    assert first["hidden_calls"] == []
    chat = act(team, first, "regenerate")
    assert states(chat)[1] == "pending"
    assert "another version" in chat["calls"][1]["note"]
    assert [call["id"] for call in chat["hidden_calls"]] == [first["calls"][1]["id"]]
    assert team.ledger.count("refund_order") == 1

    team.support.approve(chat["calls"][1])
    assert answer(team.support.wait(chat)) == "Again."
    assert (team.ledger.count("get_order"), team.ledger.count("refund_order")) == (2, 2)


def test_a_grant_covers_other_arguments_in_a_second_branch_but_no_repeat(make_team):
    team = make_team("direct", rules=[])
    chat, call = team.propose(refund, Say("Done."), Use(refund_of(5), refund))
    team.support.approve(call, grant="always")
    chat = act(team, team.support.wait(chat), "edit", text="Refund twice")
    assert states(chat) == ["succeeded", "pending"]


def test_regenerating_asks_before_the_same_tool_writes_again_with_other_arguments(make_team):
    team = make_team("direct", rules=[SMALL])
    team.provider.script(Use(refund_of(5)), Say("Refunded."), Use(refund_of(6)))
    chat = act(team, team.support.ask(), "regenerate")
    assert (states(chat), team.ledger.count("refund_order")) == (["pending"], 1)
    assert "another answer" in chat["calls"][0]["note"]


def test_the_model_is_told_which_tools_wrote_out_of_view_and_nothing_more(make_team):
    team = make_team("direct", rules=[READS, {**SMALL, "name": "Refunds"}])
    team.provider.script(Use(lookup, refund), Say("Refunded."), Say("Hello."))
    chat = act(team, team.support.ask(), "edit", text="Hello")
    told = team.provider.requests[-1]["instructions"]
    assert "store__refund_order" in told and "get_order" not in told and "640" not in told
    team.support.say(act(team, chat, "view", chat["turns"][0]["versions"][0]), "Thanks")
    assert "refund_order" not in team.provider.requests[-1]["instructions"]


def test_a_read_only_hint_allows_nothing(make_team):
    team = make_team("direct", rules=[])
    chat, call = team.propose(lookup, Say("Done."), Use(lookup))
    team.support.approve(call)
    chat = act(team, team.support.wait(chat), "regenerate")
    assert (states(chat), chat["hidden_calls"], team.ledger.count("get_order")) == (["pending"], [], 1)


def test_leaving_a_branch_withdraws_its_waiting_call_and_the_branch_goes_on_later(team):
    team.provider.script(Say("No."), Use(refund), Say("As you wish."))
    chat = act(team, team.support.ask(), "regenerate")
    (call,), (old, new) = chat["calls"], chat["turns"][0]["versions"]
    assert act(team, chat, "view", new)["state"] == "waiting"
    assert act(team, chat, "view", old)["state"] == "idle"
    assert team.finance.queue() == []
    assert team.finance.approve(call).status_code == 409
    assert states(act(team, chat, "view", new)) == ["cancelled"]
    assert answer(team.support.say(chat, "Leave it")) == "As you wish."
    assert team.ledger.calls == []


def test_a_call_that_is_still_running_when_its_branch_is_left_is_not_repeated(make_team):
    team = make_team("direct", rules=[SMALL])
    gate = team.ledger.hold_next()
    team.provider.script(Use(refund), Use(refund))
    chat = team.support.start()
    eventually(lambda: team.ledger.calls)
    turn = team.support.look(chat)["turns"][0]["id"]
    assert team.support.post(f"turns/{turn}/regenerate").status_code == 409
    team.support.post(f"conversations/{chat['id']}/stop")
    assert team.support.post(f"turns/{turn}/regenerate").status_code == 202
    eventually(lambda: team.support.look(chat)["state"] == "waiting")
    gate.release()
    chat = team.support.wait(chat)
    assert (states(chat), chat["hidden_calls"][0]["state"]) == (["pending"], "succeeded")
    assert team.ledger.count("refund_order") == 1


def test_files_follow_an_edited_message_unless_they_are_taken_off(direct):
    files = [File.of_text(name, "", f"inside-{name}") for name in ("one", "two")]
    drafts = add_drafts(User.objects.get(username="support"), files)
    chat = direct.support.post("conversations").json()
    actions.send_message(Conversation.objects.get(), "Read", [draft.pk for draft in drafts])
    chat = act(direct, direct.support.wait(chat), "edit", text="Read again")
    assert ("inside-one" in direct.told(), "inside-two" in direct.told()) == (True, True)

    chat = act(direct, chat, "edit", text="", attachments=[chat["messages"][0]["attachments"][1]["id"]])
    assert ("inside-one" in direct.told(), "inside-two" in direct.told()) == (False, True)
    chat = act(direct, chat, "view", chat["turns"][0]["versions"][0])
    kept = Attachment.objects.filter(pk__in=[file["id"] for file in chat["messages"][0]["attachments"]])
    assert [file.read() for file in kept] == [b"inside-one", b"inside-two"]
    assert direct.support.request("DELETE", f"conversations/{chat['id']}", None).status_code == 204


@pytest.mark.parametrize(("verb", "body", "status"), [("edit", {"text": " "}, 422), ("regenerate", {}, 409)])
def test_a_refused_change_leaves_the_branch_and_its_waiting_call(direct, verb, body, status):
    direct.provider.script(Say("No."), Use(refund))
    chat = act(direct, direct.support.ask(), "regenerate")
    old, new = chat["turns"][0]["versions"]
    assert direct.support.post(f"turns/{new if verb == 'edit' else old}/{verb}", **body).status_code == status
    assert direct.support.look(chat) == chat


def test_a_message_sent_twice_with_one_key_is_one_message(direct, client):
    chat = direct.support.post("conversations").json()
    token = create_token(User.objects.get(username="support"))

    def send(text, key):
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key}
        path = f"/api/v1/conversations/{chat['id']}/messages"
        return client.post(path, {"text": text}, "application/json", headers=headers).status_code

    direct.provider.script(Use(refund))
    assert [send("Refund", "one"), send("Refund", "one")] == [202, 202]
    direct.settle()
    assert [send("Refund", "one"), send("Something else", "one"), send("Refund", "k" * 256)] == [202, 409, 422]
    chat = direct.support.wait(chat)
    assert (said(chat), states(chat), len(direct.provider.requests)) == (["Refund"], ["pending"], 1)
