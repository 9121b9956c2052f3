"""A page whose browser stops reading, against the real consumer."""

import asyncio

from django.test import Client

from chatapp import live
from chatapp.accounts.models import User
from chatapp.chats.models import Conversation, Turn
from chatapp.lib.markdown.stream import Frame, block_name
from chatapp.live import topics
from chatapp.web.live.consumer import MOST_WAITING, LiveConsumer


def test_frames_that_a_browser_does_not_read_are_dropped_and_it_then_asks_for_the_whole_text(transactional_db):
    client, user = Client(), User.objects.create(username="support")
    client.force_login(user)
    chat = Conversation.objects.create(owner=user)
    chat.head = turn = Turn.objects.create(conversation=chat, text="Go on")
    chat.save()
    headers = {
        "origin": "http://localhost",
        "host": "localhost",
        "cookie": f"sayso_session={client.session.session_key}",
    }
    scope = {"path": "/live/", "query_string": f"chat={chat.pk}".encode(), "type": "websocket"}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]

    def send(frame):
        live.send(topics.conversation(chat.pk), frame.event(block_name(turn.pk, 0)))

    async def watch():
        incoming, outgoing, asked = asyncio.Queue(), asyncio.Queue(maxsize=3), asyncio.Queue()
        relay = live.Subscription(asked.put_nowait)
        relay.follow({topics.turn(turn.pk)})
        incoming.put_nowait({"type": "websocket.connect"})
        consumer = asyncio.create_task(LiveConsumer.as_asgi()(scope, incoming.get, outgoing.put))
        await asked.get()
        send(Frame(open="", whole=True))
        for _ in range(10_000):
            send(Frame(plain="x" * 1000))
        heard = ""
        while "Everything" not in heard:
            if not asked.empty():
                assert asked.get_nowait() == {"kind": "resend"}
                send(Frame(open="Everything", whole=True))
            heard += "" if outgoing.empty() else outgoing.get_nowait().get("text", "")
            await asyncio.sleep(0)
        consumer.cancel()
        relay.close()
        return heard

    assert len(asyncio.run(asyncio.wait_for(watch(), 20))) < 2 * MOST_WAITING
