import asyncio

import pytest

from chatapp import live
from chatapp.live import bridge, topics
from tests.services import Redis


@pytest.mark.slow
def test_an_event_that_cannot_be_carried_does_not_end_live_updates(settings, monkeypatch):
    monkeypatch.setattr(bridge, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(live, "_forward", None)
    monkeypatch.setattr(live, "_loop", None)

    async def follow():
        heard = asyncio.Queue()
        subscription = live.Subscription(lambda event: heard.put_nowait(event["kind"]))
        subscription.follow({topics.EVERYONE})
        (carrier := bridge.Bridge()).forward("nobody", {"kind": "odd", "value": object()})
        running = asyncio.create_task(carrier.run())
        try:
            async with asyncio.timeout(10):
                assert [await heard.get(), await heard.get()] == ["missed"] * 2  # on leaving, and on coming back
                await asyncio.to_thread(bridge.tell_everyone, "account")
                assert await heard.get() == "account"
        finally:
            running.cancel()
            subscription.close()

    with Redis() as redis:
        settings.REDIS_URL = redis.url
        asyncio.run(follow())
