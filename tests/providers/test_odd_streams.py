"""Streams and addresses that differ from OpenAI's, as users of other providers have reported them."""

import pytest

from chatapp.providers import discovery
from chatapp.providers.models import Provider
from tests.fakes.provider import Raw, Say
from tests.people import answer, refund, states

TEXT = {"type": "output_text", "text": "Looking.", "annotations": []}
MESSAGE = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [TEXT]}
END = b"data: [DONE]\n\n"


def lookup_of(order, call_id):
    arguments = f'{{"order_id": {order}}}'
    return {"type": "function_call", "call_id": call_id, "name": "store__get_order", "arguments": arguments}


def streamed(*items):
    return [{"type": f"response.output_item.{stage}", "item": item} for item in items for stage in ("added", "done")]


def ending(*items, kind="completed"):
    return {"type": f"response.{kind}", "response": {"id": "resp_1", "status": "completed", "output": list(items)}}


@pytest.fixture
def replaying(make_team):
    return make_team(store=False)


@pytest.mark.parametrize("events", [[ending(MESSAGE, kind="done")], [*streamed(MESSAGE), END]])
def test_a_stream_may_end_in_other_words(replaying, events):
    replaying.provider.script(Raw(events), Raw(events))
    chat = replaying.support.ask("Hello")
    assert (chat["error"], answer(chat)) == (None, "Looking.")
    assert discovery.try_models(Provider.objects.get(), ["gpt-4.1"])[0].problem is None


@pytest.mark.parametrize("events", [[END], streamed(MESSAGE), [*streamed(MESSAGE, MESSAGE)[:3], END]])
def test_a_stream_that_may_lack_something_is_still_a_failure(replaying, events):
    replaying.provider.script(Raw(events))
    assert "before the answer was complete" in replaying.support.ask("Hello")["error"]["message"]


def test_only_a_terminal_event_shows_that_an_approved_call_did_not_run(hosted):
    chat, call = hosted.propose(refund, Raw([*streamed(MESSAGE), END]))
    hosted.finance.approve(call)
    assert states(hosted.support.wait(chat)) == ["unknown"]


def test_a_call_that_the_final_response_leaves_out_is_kept(replaying):
    replaying.provider.script(Raw([*streamed(MESSAGE, lookup_of(1042, "call_1")), ending(MESSAGE)]))
    assert states(replaying.support.ask()) == ["succeeded"]


def test_text_that_the_final_response_leaves_out_stays_in_the_history(replaying):
    said = {"type": "response.output_text.delta", "delta": "Looking."}
    replaying.provider.script(Raw([said, ending(lookup_of(1042, "call_1"))]))
    assert (states(replaying.support.ask()), "Looking." in replaying.told()) == (["succeeded"], True)


@pytest.mark.parametrize("call_id", ["", "call_0"])
def test_calls_without_an_id_of_their_own_each_get_their_answer(direct, call_id):
    direct.provider.script(Raw([ending(lookup_of(1, call_id), lookup_of(2, call_id))]), Say("Both."))
    assert (answer(direct.support.ask()), len(direct.provider.requests)) == ("Both.", 2)
    ids = [item["call_id"] for item in direct.provider.requests[-1]["input"] if "output" in item]
    assert len(set(filter(None, ids))) == 2


@pytest.mark.parametrize(
    ("kind", "typed", "meant"),
    [
        ("ollama", "http://models.test:11434", "http://models.test:11434/v1"),
        ("lmstudio", "http://models.test:1234/", "http://models.test:1234/v1"),
        ("azure", "https://acme.test/", "https://acme.test/openai/v1"),
        ("compatible", "https://models.test/v1/chat/completions", "https://models.test/v1"),
        ("compatible", "https://models.test", "https://models.test"),
    ],
)
def test_an_address_is_read_as_its_program_shows_it(kind, typed, meant):
    assert Provider(kind=kind, base_url=typed).url == meant


def test_an_item_whose_type_is_not_text_does_not_spoil_the_chat(replaying):
    items = [{"type": []}, MESSAGE, {"type": {}}]
    replaying.provider.script(Raw([*streamed(*items), ending(*items)]))
    chat = replaying.support.say(replaying.support.ask("Hello"), "Go on")
    assert (chat["error"], answer(chat)) == (None, "Done.")
