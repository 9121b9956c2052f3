"""The transport that reads a model's answer once a frame."""

import asyncio
import json
import socket
import struct

import pytest

from chatapp.lib import tls
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from tests.network.conftest import serving

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
KEY = "sk-paced-0123456789"


def event(number):
    data = f"data: {json.dumps({'type': 'tick', 'number': number})}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


def failing(words):
    return pytest.raises(ModelError, check=lambda error: words in error.message)


class Talk:
    """A server whose every byte the test chooses, and what was read from it."""

    def __init__(self, reply, certificate=None):
        self._reply, self._certificate = reply, certificate
        self.requests, self.connections, self.read = [], 0, []
        self.paused, self.written = asyncio.Event(), asyncio.Event()

    def run(self, times=1):
        asyncio.run(self._run(times))
        return self

    async def _run(self, times):
        async with await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self._certificate) as server:
            scheme, port = "https" if self._certificate else "http", server.sockets[0].getsockname()[1]
            provider = Provider(name="main", base_url=f"{scheme}://127.0.0.1:{port}/v1", api_key=KEY)
            try:
                for _ in range(times):
                    async for each in client.stream(provider, {}, pause=self._pause):
                        self.read.append(each["number"])
            finally:
                await client.close()

    async def _serve(self, reader, writer):
        self.connections += 1
        try:
            while request := await reader.readuntil(b"\r\n\r\n{}"):
                self.requests.append(request.decode().lower())
                await self._reply(self, writer)
        except (asyncio.IncompleteReadError, OSError):
            writer.close()

    async def _pause(self):
        self.read.append("pause")
        self.paused.set()
        await self.written.wait()
        await asyncio.sleep(0.01)  # The loop could now read the socket, if it were allowed to.


@pytest.fixture(params=["http", "https"])
def certificate(request, trust):
    if request.param == "https":
        trust()
        return serving("127.0.0.1")
    return None


def then(ending):
    async def reply(talk, writer):
        writer.write(HEAD + event(0))
        await talk.paused.wait()
        for number in (1, 2, 3):
            writer.write(event(number))
            await writer.drain()
        ending(writer)
        talk.written.set()

    return reply


def test_all_that_came_during_a_pause_is_read_at_once(certificate):
    assert Talk(then(lambda writer: writer.write(END)), certificate).run().read == [0, "pause", 1, 2, 3]


def reset(writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


@pytest.mark.parametrize("ending", [lambda writer: writer.close(), reset], ids=["closed", "reset"])
def test_what_came_before_a_break_is_not_lost_and_the_request_is_not_repeated(certificate, ending):
    talk = Talk(then(ending), certificate)
    with failing("dropped the connection") as caught:
        talk.run()
    assert [each for each in talk.read if each != "pause"] == [0, 1, 2, 3]
    assert (caught.value.refused, len(talk.requests)) == (False, 1)


def test_nor_if_the_break_follows_the_first_bytes_at_once(certificate):
    async def reply(talk, writer):
        writer.write(HEAD + event(0))
        writer.close()
        talk.written.set()

    talk = Talk(reply, certificate)
    with failing("dropped the connection"):
        talk.run()
    assert talk.read[0] == 0


def test_a_broken_chunk_in_the_middle_is_a_break(certificate, settings):
    settings.MODEL_TIMEOUT = 5
    talk = Talk(then(lambda writer: (writer.write(b"not a chunk\r\n"), writer.close())), certificate)
    with failing("dropped the connection"):
        talk.run()
    assert (talk.read[0], len(talk.requests)) == (0, 1)


def test_a_connection_is_used_again():
    async def reply(talk, writer):
        writer.write(HEAD + event(0) + END)

    talk = Talk(reply).run(times=2)
    assert (talk.read, talk.connections) == ([0, 0], 1)
    assert f"authorization: bearer {KEY}" in talk.requests[1]


def test_a_request_on_a_connection_that_then_closes_is_not_sent_again():
    async def reply(talk, writer):
        writer.write(HEAD + event(0) + END) if len(talk.requests) == 1 else writer.close()

    talk = Talk(reply)
    with pytest.raises(ModelError) as caught:
        talk.run(times=2)
    assert (caught.value.refused, len(talk.requests)) == (False, 2)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n", "307"),
        (b"Not HTTP at all\r\n\r\n", "dropped the connection"),
        (HEAD + b"not a chunk\r\n", "dropped the connection"),
        (HEAD, "took too long"),
        (b"", "took too long"),
    ],
)
def test_a_reply_that_is_no_answer_is_named_without_the_key(settings, sent, words):
    async def reply(talk, writer):
        writer.write(sent)

    settings.MODEL_TIMEOUT = 0.1 if "too long" in words else 30
    talk = Talk(reply)
    with pytest.raises(ModelError) as caught:
        talk.run()
    assert words in caught.value.message + caught.value.detail
    assert KEY not in caught.value.detail
    assert len(talk.requests) <= 1


def test_an_unknown_certificate_and_a_closed_port_count_as_not_sent():
    tls.trusted.cache_clear()
    with failing("certificate that is not trusted") as untrusted:
        Talk(None, serving("127.0.0.1")).run()

    async def ask(port):
        try:
            await anext(client.stream(Provider(name="main", base_url=f"http://127.0.0.1:{port}"), {}, pause=object()))
        finally:
            await client.close()

    with socket.socket() as unused, failing("cannot be reached") as closed:
        unused.bind(("127.0.0.1", 0))
        asyncio.run(ask(unused.getsockname()[1]))
    assert untrusted.value.refused and closed.value.refused
