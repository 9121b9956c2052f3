"""No reply of a provider is read without a limit, however it is packed."""

import asyncio
import gzip
import json
import zlib

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import StreamingResponse

from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from tests.capped import problem_of
from tests.fakes.raw_mcp import StaticServer
from tests.fakes.server import LoopbackServer


class Endless(LoopbackServer):
    def __init__(self, is_packed):
        self.is_packed = is_packed

    async def respond(self, request):
        async def body():
            packer = zlib.compressobj(wbits=31)
            while True:
                chunk = b"x" * 1_000_000
                yield packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) if self.is_packed else chunk
                await asyncio.sleep(0)

        kind = "text/event-stream" if request.method == "POST" else "application/json"
        return StreamingResponse(body(), 200, {"Content-Encoding": "gzip"} if self.is_packed else {}, kind)


def read_endless_replies():
    for is_packed in (False, True):
        with Endless(is_packed) as server:
            provider = Provider(name="main", kind="compatible", base_url=server.origin)
            for reading in (client.list_models(provider), client.delete(provider, "files", "1"), first_event(provider)):
                with pytest.raises(ModelError, match="limit of 64 MB"):
                    asyncio.run(reading)


async def first_event(provider):
    return await anext(client.stream(provider, {}))


@pytest.mark.slow
def test_an_endless_reply_is_cut_off():
    assert problem_of(read_endless_replies) == ""


def test_a_packed_reply_is_read():
    body = gzip.compress(json.dumps({"data": [{"id": "small"}]}).encode())
    with StaticServer(200, body, {"Content-Encoding": "gzip", "Content-Type": "application/json"}) as server:
        provider = Provider(name="main", kind="compatible", base_url=server.origin)
        assert asyncio.run(client.list_models(provider)) == ["small"]


@given(st.binary(max_size=50), st.integers(0, 10_000), st.integers(1, 300))
def test_unpacking_loses_nothing_however_the_reply_is_cut(piece, times, size):
    packed = gzip.compress(piece * times)

    async def chunks():
        for start in range(0, len(packed), size):
            yield packed[start : start + size]

    async def read():
        response = httpx2.Response(200, headers={"Content-Encoding": "gzip"}, content=chunks())
        await client.limit_reply(response)
        return await response.aread()

    assert asyncio.run(read()) == piece * times
