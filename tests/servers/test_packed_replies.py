"""Some gateways compress a reply although Sayso asks them not to."""

import asyncio
import gzip
import zlib

import pytest
from starlette.responses import Response

from chatapp.providers import client
from chatapp.providers.models import Provider
from chatapp.servers.mcp import network
from tests.fakes.raw_mcp import RawServer, StaticServer
from tests.servers.test_client import call, listing, names, problem

PACKERS = {
    "gzip": gzip.compress,
    "x-gzip": gzip.compress,
    "GZIP": lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:]),
    "deflate": zlib.compress,
    "UTF-8": bytes,  # A careless server names its character set here.
}


class PackingServer(RawServer):
    def __init__(self, encoding, pack=gzip.compress, *, as_events=False, text="Order 1042"):
        super().__init__(result={"content": [{"type": "text", "text": text}]})
        self.encoding, self.pack, self.as_events = encoding, pack, as_events

    async def respond(self, request):
        reply = await super().respond(request)
        body, kind = reply.body, "application/json"
        if self.as_events and body:
            body, kind = b"data: " + body + b"\n\n", "text/event-stream"
        return Response(body and self.pack(body), reply.status_code, {"Content-Encoding": self.encoding}, kind)


@pytest.mark.parametrize(("encoding", "as_events"), [*((name, False) for name in PACKERS), ("gzip", True)])
def test_a_packed_reply_is_read(encoding, as_events):
    with PackingServer(encoding, PACKERS[encoding], as_events=as_events) as server:
        assert names(listing(server.url)) == ["echo"]
        outcome = call(server.url)
    assert (outcome.state, outcome.result, len(server.calls)) == ("succeeded", "Order 1042", 1)


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_providers_packed_reply_is_read_too(encoding):
    body = PACKERS[encoding](b'{"data": [{"id": "small"}]}')
    with StaticServer(200, body, {"Content-Encoding": encoding, "Content-Type": "application/json"}) as server:
        assert asyncio.run(client.list_models(Provider(name="main", base_url=server.origin))) == ["small"]


def test_the_limit_counts_what_a_reply_unpacks_to(monkeypatch):
    monkeypatch.setattr(network, "LARGEST_REPLY", 100_000)
    with PackingServer("gzip", text="a" * 90_000) as within, PackingServer("gzip", text="a" * 110_000) as beyond:
        assert call(within.url).state == "succeeded"
        assert "passed the limit" in call(beyond.url).note


@pytest.mark.parametrize(("encoding", "pack"), [("br", zlib.compress), ("gzip, gzip", gzip.compress), ("gzip", bytes)])
def test_a_reply_that_cannot_be_unpacked_says_so(encoding, pack):
    with PackingServer(encoding, pack) as server:
        assert "compressed" in problem(server.url).message
