"""Streams that real providers sent, replayed to the product over a socket."""

import json

import pytest

from chatapp.chats.models import Item
from tests import recordings
from tests.fakes.provider import FakeProvider, Raw
from tests.people import answer

pytestmark = pytest.mark.recordings

CAUSES = {
    "openai-error-quota": "quota is used up",
    "ogx-1.5.0/15-list-fails": "could not reach",
    "ogx-1.5.0/16-unknown-previous": "failed while answering",
    "ogx-1.5.0/17-model-error": "failed while answering",
}
CALLS = ("function_call", "mcp_approval_request", "mcp_call")


@pytest.fixture
def provider():
    """Its refusals are not checked: recorded items name servers and ids that this chat does not have."""
    with FakeProvider() as fake:
        yield fake


@pytest.mark.parametrize(("name", "events"), recordings.streams().items(), ids=list(recordings.streams()))
def test_a_stream_gives_its_text_calls_and_error(hosted, name, events):
    hosted.provider.script(Raw(events))
    chat = hosted.support.ask("Hello", servers=[])
    if name in CAUSES:
        assert CAUSES[name] in chat["error"]["message"]
        return
    output = events[-1]["response"]["output"]
    stored = [item | {"result": None} if item["type"] == "image_generation_call" else item for item in output]
    assert [item.data for item in Item.objects.all()[: len(output)]] == stored
    said = [part["text"] for item in output if item["type"] == "message" for part in item["content"]]
    if any(said):
        assert chat["messages"][1]["text"] == "".join(said)
    asked = [(item["name"], json.loads(item["arguments"])) for item in output if item["type"] in CALLS]
    assert sorted(((call["tool"], call["arguments"]) for call in chat["calls"]), key=str) == sorted(asked, key=str)
    assert (chat["state"], chat["error"]) == ("idle", None)
    assert ("cut off" in str(chat["notices"])) == (events[-1]["type"] == "response.incomplete")
    assert answer(hosted.support.say(chat, "Go on")) == "Done."


@pytest.mark.skipif(not recordings.streams(), reason="SAYSO_RECORDINGS is not set")
@pytest.mark.parametrize(
    ("name", "kind", "count", "words"),
    [
        ("openai-web-search", "web_search", 6, "Petco confirms security lapse"),
        ("openai-code-interpreter", "code_interpreter", 3, "(2, 12, 69868, 6.9868)"),
        ("openai-image-generation", "image_generation", 1, "An image arrived damaged"),  # the recording shortens it
        ("openai-reasoning-function-calls#1", "reasoning", 1, "<strong>Calculating step-by-step"),
    ],
)
def test_a_hosted_tools_stream_shows_its_steps(direct, name, kind, count, words):
    direct.provider.script(Raw(recordings.streams()[name]))
    chat = direct.support.ask("Hello", servers=[])
    assert [(step["kind"], step["state"]) for step in chat["steps"]] == [(kind, "done")] * count
    assert words in direct.browser("support").get(f"/chats/{chat['id']}/").text


ERRORS = {name: reply for name, reply in recordings.replies().items() if reply[0] >= 400}


@pytest.mark.parametrize("reply", ERRORS.values(), ids=list(ERRORS))
def test_an_http_error_is_named_with_the_providers_words_as_a_detail(direct, reply):
    direct.provider.fail_next(*reply)
    error = direct.support.ask("Hello", servers=[])["error"]
    assert "refused the request (400)" in error["message"]
    assert error["detail"]
