import asyncio
from types import SimpleNamespace

from chatapp.engine.response import relay
from chatapp.lib.scrub import Scrubber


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
