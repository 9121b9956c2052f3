"""Search, code and images beside MCP calls."""

import base64
import json
import re
from datetime import timedelta

import pytest
from django.http import QueryDict

from chatapp.chats import attachments
from chatapp.chats.models import Attachment, Conversation, Item, Response, Turn
from chatapp.engine.response import generated_files
from chatapp.lib.files import File
from chatapp.providers.models import Provider
from chatapp.web.live.page import LivePage
from tests.fakes.provider import PNG, Code, Cut, Draw, Gate, Say, Search, Think, Use
from tests.people import answer, eventually, lookup, refund, states

TOOLS = {"web_search": True, "code_interpreter": True, "image_generation": True, "reasoning_effort": "low"}
SALES = b"product,price\nmug,12\n"
PAGE = "https://shop.example/mugs"


def listing(files):
    return " ".join(sorted(files))


def chat_with_sales(team, **options):
    """Its first message has a CSV file."""
    chat = team.support.ask("Here are the sales", options=TOOLS | options)
    turn = Turn.objects.get(conversation=chat["id"])
    file = File.of("sales.csv", "text/csv", SALES)
    attachments.store(file, turn.conversation.owner, conversation=turn.conversation, turn=turn)
    return chat


def page(team, chat):
    return team.browser("support").get(f"/chats/{chat['id']}/").text


def logs(chat):
    return [step["output"] for step in chat["steps"] if step["kind"] == "code_interpreter"]


@pytest.mark.parametrize("store", [True, False])
def test_one_turn_uses_everything_and_outlives_its_container_while_a_call_waits(able_team, clock, store):
    team = able_team
    chat = chat_with_sales(team, store=store)
    team.provider.script(
        Think("First the market."),
        Search("mug prices", [PAGE]),
        Think("Now the figures."),
        Code("total()", lambda files: files["sales.csv"].decode(), files={"report (1).csv": b"12\n"}, chart=PNG),
        Use(refund),
        Code("ls", listing),
        Say("See [the report](sandbox:/mnt/data/report%20(1).csv) and [this](sandbox:/mnt/data/none.csv)."),
    )
    chat = team.support.say(chat, "Analyse them, then refund")
    assert states(chat) == ["pending"]
    clock.shift(timedelta(hours=1))
    team.provider.files.expire_containers()
    asked = len(team.provider.requests)

    team.finance.approve(chat["calls"][0])
    chat = team.support.wait(chat)
    assert (states(chat), chat["error"], chat["notices"], len(team.ledger.calls)) == (["succeeded"], None, [], 1)
    assert len(team.provider.requests) == asked + 1
    assert logs(chat) == [SALES.decode(), "cfile_display.png report (1).csv sales.csv"]
    assert all(words in team.told() for words in ("mug prices", "total()", "mug,12"))
    assert [file["name"] for file in chat["messages"][-2]["attachments"]] == ["cfile_display.png", "report (1).csv"]

    html = page(team, chat)
    address = re.search(r'<a href="([^"]+)"[^>]*>the report', html)[1]
    assert team.browser("support").get(address).content == b"12\n"
    assert team.browser("finance-1").get(address).status_code == 404
    assert 'href="sandbox' not in html


def test_a_container_or_upload_that_goes_early_costs_one_more_request(able):
    chat = chat_with_sales(able)
    able.provider.script(Code("x = 1"), Say("Set."))
    able.support.say(chat, "Set x")
    for lose in (able.provider.files.expire_containers, able.provider.files.lose_uploads, able.provider.forget):
        lose()
        asked = len(able.provider.requests)
        able.provider.script(Code("ls", listing), Say("Listed."))
        chat = able.support.say(chat, "List")
        assert (answer(chat), logs(chat)[-1], len(able.provider.requests)) == ("Listed.", "sales.csv", asked + 2)


def test_a_file_is_uploaded_once_a_day_and_only_for_the_code_interpreter(able, clock):
    uploads = able.provider.files.uploads
    chat = able.support.say(chat_with_sales(able, code_interpreter=False), "Read it")
    assert not uploads
    able.support.request("PATCH", f"conversations/{chat['id']}", {"options": {"code_interpreter": True}})
    able.support.say(able.support.say(chat, "Once"), "Twice")
    assert [(file.name, file.data) for file in uploads.values()] == [("sales.csv", SALES)]
    clock.shift(timedelta(days=1))
    able.support.say(chat, "Tomorrow")
    assert able.provider.requests[-1]["tools"][-2]["container"]["file_ids"] == list(uploads)[1:]


def test_a_file_that_cannot_be_uploaded_or_copied_is_named_and_the_turn_goes_on(able, monkeypatch):
    monkeypatch.setattr(generated_files, "LARGEST_FILE", 1_000_000)
    chat = chat_with_sales(able)
    able.provider.fail_next(500)
    made = {"large.bin": bytes(1_000_001), "key.txt": able.provider.api_key.encode()}
    able.provider.script(Code("write()", files=made), Use(lookup), Say("Written."))
    chat = able.support.say(chat, "Go")
    assert answer(chat) == "Written."
    assert "did not get “sales.csv”" in chat["notices"][0]
    assert chat["notices"][1:] == ["“large.bin” could not be copied. It is larger than 1 MB."]
    assert [file.read() for file in Attachment.objects.exclude(item=None)] == [b"[secret]"]


def test_an_image_becomes_a_file_and_only_the_newest_goes_back_to_the_model(able):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    gate, encoded = Gate(), base64.b64encode(PNG).decode()
    able.provider.script(Draw("A logo", svg, "svg"), Draw("A mug"), Draw("A cup"), Say("", hold=gate))
    chat = able.support.start("Draw", options=TOOLS | {"store": False})
    eventually(lambda: [step["state"] for step in able.support.look(chat)["steps"]] == ["done"] * 3)
    assert encoded not in json.dumps(Response.objects.get().progress)
    gate.release()

    chat = able.support.wait(chat)
    assert (chat["notices"], [file["name"] for file in chat["messages"][-1]["attachments"]]) == (
        [],
        ["image.svg", "image.png", "image.png"],
    )
    assert encoded not in json.dumps([item.data for item in Item.objects.all()])
    assert page(able, chat).count('<a class="thumbnail"') == 2
    able.support.say(chat, "Bluer")
    assert able.told().count(encoded) == 1


def test_another_provider_gets_the_steps_as_plain_calls(able):
    able.provider.script(Think("Hm"), Search("mug prices", [PAGE]), Code("6 * 7", "42"), Draw("A mug"), Say(PAGE))
    chat = able.support.ask("Go", options=TOOLS)
    assert chat["citations"] == [{"url": PAGE, "title": PAGE}]
    Provider.objects.update(kind="ollama")
    able.support.request("PATCH", f"conversations/{chat['id']}", {"model": "main/gpt-4.1"})
    assert answer(able.support.say(chat, "And now?")) == "Done."
    assert {item["type"] for item in able.provider.requests[-1]["input"]} == {
        "message",
        "function_call",
        "function_call_output",
    }
    assert all(words in able.told() for words in ("mug prices", PAGE, "6 * 7", "42", "A mug"))


def test_a_rule_asks_once_the_chat_has_read_from_the_web(able_team):
    team = able_team
    rule = {"name": "After the web", "server": "store", "tool": "*", "when": '"web_search" in chat.tools'}
    assert team.admin.post("rules", **rule, effect="ask").json()["warnings"] == []
    team.provider.script(Code("1"), Use(lookup), Search("orders"), Use(lookup))
    assert states(team.support.ask(options=TOOLS)) == ["succeeded", "pending"]

    team.provider.script(Search("orders"), Cut("The page says"), Use(lookup))
    chat = team.support.ask(options=TOOLS)
    assert page(team, chat).index("Searched the web") < page(team, chat).index("The page says")
    assert states(team.support.say(chat, "Go on")) == ["pending"]


def test_stop_leaves_the_step_unfinished_and_secrets_stay_out_of_it(able):
    gate = Gate()
    able.provider.script(Code(f"key = '{able.provider.api_key}'", hold=gate))
    chat = able.support.start("Go", options=TOOLS)
    eventually(lambda: "[secret]" in str(able.support.look(chat)["steps"]))
    able.support.post(f"conversations/{chat['id']}/stop")
    chat = able.support.wait(chat)
    assert [(step["state"], step["text"]) for step in chat["steps"]] == [("unfinished", "key = '[secret]'")]
    assert "Not finished" in page(able, chat)
    assert answer(able.support.say(chat, "Hello")) == "Done."


def test_deleting_a_chat_while_code_runs_keeps_no_file(able):
    gate = Gate()
    able.provider.script(Code("write()", files={"a.txt": b"a"}), Say("Here", hold=gate))
    chat = able.support.start("Go", options=TOOLS)
    eventually(gate.reached.is_set)
    able.support.request("DELETE", f"conversations/{chat['id']}", None)
    able.settle()
    assert (Conversation.objects.count(), Attachment.objects.count()) == (0, 0)


def test_a_stopped_answer_links_to_an_earlier_file_when_it_is_redrawn_alone(able_team):
    team, writing = able_team, Gate(after=1)
    team.provider.script(Code("x", files={"report.csv": b"12\n"}), Say("Made it."))
    chat = team.support.ask("Go", options=TOOLS)
    live = LivePage(team.browser("support").session.session_key, QueryDict(f"chat={chat['id']}"))
    live.update({"thread"}, set())
    team.provider.script(Say(chunks=["See [the report](sandbox:/mnt/data/report.csv) and ", "more"], hold=writing))
    team.support.send(chat, "Again")
    eventually(Response.objects.filter(text__contains="the report").exists)
    team.support.post(f"conversations/{chat['id']}/stop")
    team.settle()

    html = live.update(set(), {str(Conversation.objects.get().head_id)}).html
    assert team.browser("support").get(re.search(r'<a href="([^"]+)"[^>]*>the report', html)[1]).content == b"12\n"
