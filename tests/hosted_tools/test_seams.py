"""Where hosted tools meet the kill switch, a chat's versions and a provider's refusals."""

import pytest

from chatapp.chats.models import Attachment, Turn
from chatapp.providers.models import ChatModel, Provider
from tests.engine.test_attachments import send, upload
from tests.fakes.provider import PNG, Code, Draw, Say, Use
from tests.fakes.provider.errors import ApiError
from tests.hosted_tools.test_turns import TOOLS, listing, logs, page
from tests.people import answer, refund, states


def test_the_kill_switch_stops_hosted_tools_and_their_uploads(able):
    able.admin.post("kill-switch", stopped=True)
    chat = send(able, upload("sales.csv", b"mug,12\n"), options=TOOLS, servers=[])
    assert ("tools" in able.provider.requests[-1], able.provider.files.uploads) == (False, {})
    assert "Code interpreter was left out. An admin has stopped all tools." in chat["notices"]
    assert "No call goes there" in page(able, chat)

    able.admin.post("kill-switch", stopped=False)
    able.support.say(chat, "Again")
    assert (len(able.provider.requests[-1]["tools"]), len(able.provider.files.uploads)) == (3, 1)


def test_the_image_that_goes_back_is_the_newest_of_the_version_in_view(able):
    able.provider.script(Draw("A mug"), Say("A mug."), Draw("A cup"), Say("A cup."))
    chat = able.support.ask("Draw", options=TOOLS | {"store": False})
    first = Turn.objects.get()
    able.support.post(f"turns/{first.pk}/regenerate")
    able.settle()
    able.support.post(f"turns/{first.pk}/view")
    able.support.say(chat, "Bluer")
    assert able.told().count("data:image/png") == 1


@pytest.mark.parametrize(
    ("param", "words", "blamed"),
    [
        ("tools", "Hosted tool 'image_generation' is not supported with gpt-4.1.", ["Image generation"]),
        (
            "tools",
            "These cannot be used with effort 'minimal': web_search, image_gen.",
            ["Web search", "Image generation"],
        ),
        ("reasoning.summary", "Your organization must be verified.", ["The summary of the reasoning"]),
        ("model", "The requested model 'gpt-4.1-vision' does not exist.", "model"),
    ],
)
def test_a_refused_setting_is_named_and_costs_the_chat_no_image(able, param, words, blamed):
    chat = send(able, upload("photo.png", PNG), options=TOOLS)
    able.provider.fail_next(400, ApiError(words, param=param).body)
    chat = able.support.say(chat, "Again")
    assert not Attachment.objects.get().is_withheld
    if param != "model":
        assert [notice.partition(" was left out")[0] for notice in chat["notices"]] == blamed
    else:
        assert (chat["notices"], f"for the chat's {blamed}" in chat["error"]["message"]) == ([], True)
        chat = able.support.retry(chat)
    assert (chat["error"], answer(chat)) == (None, "Done.")
    assert "previous_response_id" in able.provider.requests[-1]


@pytest.mark.parametrize("cause", ["another model", "too long"])
def test_a_replay_brings_the_files_that_the_code_made_to_its_new_container(able, cause):
    able.provider.script(Code("write()", files={"report.csv": b"12\n"}), Say("Written. " * 300))
    chat = able.support.ask("Write it", options=TOOLS)
    if cause == "another model":
        ChatModel.objects.create(provider=Provider.objects.get(), name="other")
        able.support.request("PATCH", f"conversations/{chat['id']}", {"model": "main/other"})
    else:
        ChatModel.objects.update(context_window=1000)
    able.provider.script(Code("ls", listing), Say("Listed."))
    chat = able.support.say(chat, "List")
    assert ("previous_response_id" in able.provider.requests[-1], logs(chat)[-1]) == (False, "report.csv")


def test_a_call_that_is_approved_as_its_container_is_left_runs_once(able_team):
    team = able_team
    team.provider.script(Code("write()", files={"report.csv": b"12\n"}), Use(refund), Code("ls", listing), Say("Done."))
    chat = team.support.ask(options=TOOLS)
    team.support.request("PATCH", f"conversations/{chat['id']}", {"options": {"store": False}})
    team.finance.approve(chat["calls"][0])
    chat = team.support.wait(chat)
    assert (states(chat), len(team.ledger.calls), logs(chat)[-1]) == (["succeeded"], 1, "report.csv")
