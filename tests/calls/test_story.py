"""The requester shows the reviewers turns that led to the call."""

import pytest

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.chats import story
from chatapp.chats.attachments import add_drafts
from chatapp.lib.files import File
from tests.fakes.provider import Say, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import REFUND, refund


def turns_for(person, call):
    return person.get(f"calls/{call['id']}/story")["turns"]


def words_for(person, call):
    return [(turn["message"], turn["answer"]) for turn in turns_for(person, call)]


def show(person, call, turns):
    return person.post(f"calls/{call['id']}/story", turns=[turn["id"] for turn in turns])


@pytest.fixture
def told(direct):
    """A chat and its waiting refund, after two earlier turns."""
    direct.provider.script(Say("Sunny."), Say("Shall I refund it?"), Use(refund, say="Refunding."), Say("Done."))
    chat = direct.support.say(direct.support.ask("How is the weather?"), "Order 1042 arrived soaked")
    chat = direct.support.say(chat, "OK go ahead")
    return chat, chat["calls"][0]


def test_reviewers_see_only_the_chosen_turns_until_they_are_taken_back(direct, told):
    chat, call = told

    def page(username="finance-1"):
        return direct.browser(username).get(f"/calls/{call['id']}/", follow=True).text

    assert turns_for(direct.finance, call) == [] and "soaked" not in page()
    chosen = [("Order 1042 arrived soaked", "Shall I refund it?"), ("", "Refunding.")]
    assert words_for(direct.support, call) == [("How is the weather?", "Sunny."), *chosen]
    assert show(direct.support, call, turns_for(direct.support, call)[1:]).json()["has_story"]
    assert [turn["shown"] for turn in turns_for(direct.support, call)] == [False, True, True]
    assert words_for(direct.finance, call) == chosen
    assert "soaked" in page() and "Refunding." in page() and "weather" not in page()
    assert "Turns of the chat were shown" in page("admin") and "soaked" not in page("admin")

    direct.finance.approve(call)
    direct.support.say(direct.support.wait(chat), "Later words")
    assert words_for(direct.finance, call) == chosen
    assert show(direct.support, call, turns_for(direct.support, call)).status_code == 409
    assert not show(direct.support, call, []).json()["has_story"]
    assert turns_for(direct.finance, call) == [] and "soaked" not in page()
    actions = Entry.objects.filter(action__startswith="call.story").values_list("action", flat=True)
    assert sorted(actions) == ["call.story_shown", "call.story_withdrawn"]
    assert direct.finance.get(f"calls/{call['id']}/receipt")


def test_it_goes_with_the_chat(direct, told):
    chat, call = told
    show(direct.support, call, turns_for(direct.support, call))
    direct.support.request("DELETE", f"conversations/{chat['id']}", None)
    assert turns_for(direct.finance, call) == []
    assert "soaked" not in direct.browser("finance-1").get(f"/calls/{call['id']}/").text


def test_no_turn_of_another_branch_or_chat_can_be_shown(direct):
    other = direct.support.ask("Another chat")["turns"][0]
    chat = direct.support.ask("First wording")
    direct.support.post(f"turns/{chat['turns'][0]['id']}/edit", text="Second wording")
    direct.support.wait(chat)
    direct.provider.script(Use(refund))
    [call] = direct.support.say(chat, "OK go ahead")["calls"]
    assert [message for message, _ in words_for(direct.support, call)] == ["Second wording"]
    assert [show(direct.support, call, [turn]).status_code for turn in (other, chat["turns"][0])] == [422, 422]


def test_it_holds_no_secret_and_no_files_contents_and_has_limits(direct, monkeypatch):
    monkeypatch.setattr(story, "MOST_TURNS", 1)
    chat = direct.support.ask("Too far back")
    [file] = add_drafts(User.objects.get(username="support"), [File.of_text("notes", "", "private-file")])
    direct.provider.script(Say("word " * 1200), Use(refund))
    text = f"Use {direct.ledger.token}\npassword: hunter2-private"
    direct.support.post(f"conversations/{chat['id']}/messages", text=text, attachments=[str(file.pk)])
    [call] = direct.support.say(direct.support.wait(chat), "OK go ahead")["calls"]
    show(direct.support, call, turns_for(direct.support, call))
    [turn] = turns_for(direct.finance, call)
    assert turn["file_names"] == [file.name] and turn["answer"].endswith("[999 more characters were left out]")
    assert direct.ledger.token not in str(turn) and "private" not in str(turn)


def test_an_agents_call_has_no_story(direct):
    call = {"id": call_as(direct, new_agent(), "refund_order", **REFUND).pk}
    assert (turns_for(direct.support, call), show(direct.support, call, []).status_code) == ([], 409)
