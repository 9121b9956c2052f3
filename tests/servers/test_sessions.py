"""What the conformance suite found, kept here because that suite runs only with --all."""

import asyncio

import pytest
from starlette.responses import Response

from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from tests.fakes.raw_mcp import RawServer


class Picky(RawServer):
    """Answers some methods with a bare HTTP status."""

    def __init__(self, statuses):
        super().__init__()
        self.statuses, self.call_ids = statuses, []

    async def respond(self, request):
        message = await request.json() if request.method == "POST" else {}
        if message.get("method") == "tools/call":
            self.call_ids.append(message["id"])
        if status := self.statuses.get(message.get("method")):
            return Response(status_code=status, headers={"WWW-Authenticate": 'Bearer scope="read"'})
        return await super().respond(request)


def listing(server, **fields):
    return asyncio.run(client.list_tools(Access(Server(url=server.url, **fields), allow_private=True)))


def test_a_challenge_to_the_probe_outlasts_the_refusal_of_the_old_handshake():
    with Picky({"server/discover": 401, "initialize": 400}) as server:
        with pytest.raises(SignInNeeded) as refusal:
            listing(server)
        assert refusal.value.challenge == {"scope": "read"}
        with pytest.raises(ServerError, match=r"did not accept the credentials \(401\)"):
            listing(server, token="wrong-token")


def test_an_old_server_that_challenges_only_what_it_does_not_know_needs_no_sign_in():
    with Picky({"server/discover": 401}) as server:
        assert [tool["name"] for tool in listing(server).tools] == ["echo"]


def test_a_call_in_a_new_session_has_a_new_id():
    async def call(url):
        async with Session(Access(Server(url=url), allow_private=True)) as session:
            await client.call_tool(session, "echo", {}, seconds=20)

    with Picky({}) as server:
        asyncio.run(call(server.url))
        asyncio.run(call(server.url))
        assert len(set(server.call_ids)) == 2
