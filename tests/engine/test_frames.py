import asyncio
from types import SimpleNamespace

import pytest

from chatapp.engine.response import relay
from chatapp.lib.scrub import Scrubber
from tests.fakes.gate import Gate
from tests.fakes.provider import Say
from tests.people import answer, eventually


def test_the_first_token_shows_at_once_and_all_that_came_meanwhile_in_the_next_frame(monkeypatch):
    monkeypatch.setattr(relay, "CHECKPOINT_SECONDS", 3600)  # There is no database to save to.
    monkeypatch.setattr(relay, "_unsaved", {})
    response = SimpleNamespace(pk=1, turn_id=1, turn=SimpleNamespace(conversation_id=1))

    async def stream():
        frames = asyncio.Queue()
        monkeypatch.setattr(relay.live, "send", lambda *_: frames.put_nowait(sender.text))
        sender = relay.Relay(response, 0, Scrubber([]))
        sender.add("x")
        await asyncio.sleep(0)
        shown = [frames.get_nowait()]
        for _ in range(199):
            sender.add("x")
        shown.append(await frames.get())
        sender.add("y")
        sender.end_text()
        return shown, sender.text, sender in relay._streaming

    assert asyncio.run(stream()) == (["x", "x" * 200], "x" * 200 + "y", False)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_an_answer_that_is_read_once_a_frame_is_whole_and_can_be_stopped(direct, monkeypatch, is_stopped):
    monkeypatch.setattr(relay, "FEW_STREAMS", 0)
    words = [f"word{number} " for number in range(30)]
    direct.provider.script(Say(chunks=words, delay=0.005, hold=(gate := Gate(20))))
    chat = direct.support.start("Hello")
    assert gate.reached.wait(30)
    if is_stopped:
        eventually(lambda: any(each.text == "".join(words[:20]) for each in list(relay._streaming)))
        direct.support.post(f"conversations/{chat['id']}/stop")
    else:
        gate.release()

    assert answer(direct.support.wait(chat)).split() == "".join(words[: 20 if is_stopped else 30]).split()
    assert not relay._streaming
