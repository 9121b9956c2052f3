"""What a tool returns: as the model gets it, as the page shows it, and who can fetch its files."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.files.models import StoredFile
from chatapp.lib.masking import Masker
from chatapp.policy.models import Rule
from chatapp.providers.models import Provider
from chatapp.servers.mcp import results
from chatapp.servers.models import Server
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.raw_mcp import RawServer
from tests.people import READS, REFUNDS, refund
from tests.samples import PDF, PNG, WAV, WORKBOOK, audio, b64, image, link, resource, text

TOKEN = "raw-token-91c7e2"
echo = Tool("raw", "echo")


@pytest.fixture
def raw():
    with RawServer() as server:
        yield server


@pytest.fixture
def team(make_team, raw):
    server = {"label": "raw", "url": raw.url, "mode": "direct", "token": TOKEN}
    return make_team(servers=[server], rules=[READS, REFUNDS, {"name": "Raw", "server": "raw", "effect": "allow"}])


@pytest.fixture
def returns(team, raw):
    """A chat in which a tool gives this result. Returns the chat."""

    def run(*content, then=(), **rest):
        raw.result = {"content": list(content), **rest}
        team.provider.script(Use(echo), *(then or [Say("Done.")]))
        return team.support.ask()

    return run


def output(team):
    return next(item["output"] for item in team.provider.contexts[-1] if item.get("type") == "function_call_output")


def page(team, chat):
    return team.browser("support").get(f"/chats/{chat['id']}/").text


def fetch(team, file, username="support", **headers):
    return team.browser(username).get(f"/attachments/{file['id']}/", headers=headers)


def test_structured_content_alone_reaches_the_model_and_is_indented_for_people(team, returns):
    chat = returns(structuredContent={"a": 1})
    assert output(team) == '{"a": 1}'
    assert "{\n  &quot;a&quot;: 1\n}" in page(team, chat)


@pytest.mark.parametrize(
    ("content", "structured", "told"),
    [
        (["3 rows"], {"rows": [1, 2, 3]}, '3 rows\n{"rows": [1, 2, 3]}'),
        (['{"rows":[1,2]}'], {"rows": [1, 2]}, '{"rows":[1,2]}'),
        (["one", "two"], {"result": ["one", "two"]}, "one\ntwo"),
    ],
)
def test_text_and_structured_content_both_pass_unless_they_say_the_same(team, returns, content, structured, told):
    returns(*map(text, content), structuredContent=structured)
    assert output(team) == told


def test_an_image_goes_to_the_model_once_and_as_an_image(team, returns):
    chat = returns(text("Here"), image(), structuredContent={"png": b64(PNG)})
    words, picture = output(team)
    assert words["text"] == f'Here\n[image: image.png, image/png, {len(PNG)} bytes]\n{{"png": "[binary]"}}'
    assert picture == {"type": "input_image", "image_url": f"data:image/png;base64,{b64(PNG)}", "detail": "auto"}
    [file] = chat["calls"][0]["attachments"]
    assert f'<img src="/attachments/{file["id"]}/"' in page(team, chat)
    assert team.support.request("GET", f"attachments/{file['id']}", None).content == PNG


def test_the_image_of_a_kept_call_goes_with_its_outcome_and_not_with_its_pending_answer(team, returns):
    Rule.objects.filter(name="Raw").delete()
    Provider.objects.update(store=False)
    chat = returns(image())
    team.support.post(f"conversations/{chat['id']}/messages", text="Meanwhile", keep_waiting=True)
    team.support.approve(team.support.wait(chat)["calls"][0])
    team.settle()
    team.support.say(chat, "What is in it?")
    words, picture = team.provider.contexts[-1][-1]["content"]
    assert (picture["type"], team.told().count("input_image")) == ("input_image", 1)
    assert "1 came from the result of the call" in words["text"]


def test_a_model_that_reads_no_images_gets_a_short_marker(team, returns):
    Provider.objects.update(images=False)
    returns(image(), structuredContent={"png": b64(PNG)})
    assert "You have only their names" in output(team) and b64(PNG) not in team.told()


def test_audio_resources_and_links_are_named_for_the_model_and_offered_to_people(team, returns):
    chat = returns(
        audio(),
        resource("file:///notes.md", "text/markdown", "# Notes"),
        resource("file:///invoice.pdf", "application/pdf", PDF),
        link("https://example.com/a", "Report", "For May"),
        link("javascript:alert(1)", "Trap"),
    )
    told, shown = output(team), page(team, chat)
    for said in (
        "[audio: audio.wav",
        "notes.md]\n# Notes",
        "invoice.pdf]\nTotal 640",
        "<https://example.com/a> For May",
    ):
        assert said in told
    assert "<audio" in shown and 'href="https://example.com/a"' in shown and 'href="javascript' not in shown
    sound = fetch(team, chat["calls"][0]["attachments"][0], Range="bytes=4-9")
    assert (sound.status_code, sound.content, sound["Content-Range"]) == (206, WAV[4:10], f"bytes 4-9/{len(WAV)}")


def test_no_file_is_served_as_active_content(team, returns):
    script = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    chat = returns(image(script, "image/svg+xml"), image(script), resource("ui://app", "text/html", "<script>"))
    replies = [fetch(team, file) for file in chat["calls"][0]["attachments"]]
    assert len(replies) == 3 and '<img src="/attachments' not in page(team, chat)
    for reply in replies:
        assert (reply["Content-Type"], reply["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
        assert reply["Content-Disposition"].startswith("attachment") and "sandbox" in reply["Content-Security-Policy"]


def test_a_long_result_is_kept_whole_and_visibly_shortened_for_the_model(team, returns):
    whole = "row\n" * 30_000
    chat = returns(text(whole))
    assert output(team) == whole[:100_000] + "\n[20,000 more characters were left out]"
    assert "This result was shortened for the model" in page(team, chat)
    assert fetch(team, chat["calls"][0]["attachments"][0]).content == whole.encode()


def test_a_long_hosted_result_is_kept_whole_too(hosted):
    hosted.ledger.add_tool(lambda: "row\n" * 30_000, name="get_rows")
    hosted.provider.script(Use(Tool("store", "get_rows")), Say("Done."))
    chat = hosted.support.ask()
    assert "shown in part" in page(hosted, chat)
    assert fetch(hosted, chat["calls"][0]["attachments"][0]).content.count(b"row") == 30_000


def test_secrets_and_masked_fields_do_not_get_out_inside_a_file(team, returns):
    Server.objects.filter(label="raw").update(masked_fields=["card_number"])
    chat = returns(
        resource("file:///a.json", "application/json", json.dumps({"key": TOKEN, "card_number": "41114111"}).encode()),
        resource("file:///b.bin", "application/octet-stream", WORKBOOK + TOKEN.encode("utf-16")),
        resource("file:///c.txt", "text/plain", TOKEN.encode("utf-16")),
    )
    file, wide = chat["calls"][0]["attachments"]
    assert fetch(team, wide).content.decode("utf-16") == "[secret]"
    assert fetch(team, file).content == b'{"key": "[secret]", "card_number": "[masked]"}'
    assert "b.bin left out" in output(team)
    assert not any(hidden in team.told() + page(team, chat) for hidden in (TOKEN, "41114111"))


def test_a_reviewer_gets_the_files_that_led_to_their_call_and_no_others(team, returns):
    chat = returns(image(), then=[Use(refund), Use(echo), Say("Done.")])
    team.finance.approve(chat["calls"][1])
    [before], _, [after] = [call["attachments"] for call in team.support.wait(chat)["calls"]]
    assert [fetch(team, before, name).status_code for name in ("finance-1", "outsider", "admin")] == [200, 404, 404]
    assert [fetch(team, after, name).status_code for name in ("support", "finance-1")] == [200, 404]
    assert before["id"] in team.browser("finance-1").get(f"/calls/{chat['calls'][1]['id']}/").text


def test_a_results_files_outlive_the_chat_and_the_requester_as_its_call_does(team, returns):
    chat = returns(image())
    team.support.request("DELETE", f"conversations/{chat['id']}", None)
    assert fetch(team, chat["calls"][0]["attachments"][0]).content == PNG
    User.objects.get(username="support").delete()
    assert StoredFile.objects.get().read() == PNG


def test_a_call_is_recorded_even_if_its_file_cannot_be_written(team, returns, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "not-a-folder"
    settings.MEDIA_ROOT.touch()
    chat = returns(image())
    assert chat["calls"][0]["state"] == "succeeded" and "could not be stored" in page(team, chat)


KEYS = st.sampled_from(["type", "text", "data", "blob", "uri", "mimeType", "resource", "name"])
LEAVES = st.none() | st.integers() | st.text() | st.sampled_from(["image", "resource_link", "text/plain", b64(PNG)])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=12)


@given(VALUES, VALUES)
def test_any_result_can_be_read_and_stored(content, structured):
    outcome = results.read({"content": content, "structuredContent": structured}, Masker(["name"]))
    assert outcome.state == "succeeded" and b"\0" not in outcome.result.encode()
    assert all(0 < len(part.file.name) <= 255 for part in outcome.parts if part.file)
