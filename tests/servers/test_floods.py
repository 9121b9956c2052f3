"""A local server that writes too much."""

import asyncio
import resource
import sys
import tempfile

import pytest

from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from tests.capped import problem_of
from tests.fakes import local_server


async def flood(tool, arguments, seconds=120):
    """Also shows that it was sent once, and that the next call works."""
    with tempfile.NamedTemporaryFile() as calls:
        server = Server(command=sys.executable, args=[local_server.__file__, calls.name])
        async with Session(Access(server, allow_private=True)) as session:
            await client.tools_on(session)
            outcome = await client.call_tool(session, tool, arguments, seconds=seconds)
            assert (await client.call_tool(session, "echo", {}, seconds=60)).state == "succeeded"
        assert calls.read().decode().split() == [tool, "echo"]
    return outcome


async def floods():
    large, line, notes, noise, complaints, chatty = await asyncio.gather(
        flood("echo", {"words": 32_000_000}),
        flood("endless_line", {}),
        flood("endless_notifications", {}),
        flood("endless_noise", {}),
        flood("endless_complaints", {}, seconds=3),
        flood("echo", {"words": 200_000, "complaints": 2_000_000}),
    )
    for outcome in (large, line, notes):
        assert (outcome.state, outcome.note) == ("unknown", "The server's reply passed the limit of 16 MB.")
    assert (noise.state, noise.note) == ("unknown", "The server's reply passed the limit of 100,000 lines.")
    assert (complaints.note, "is wrong" in complaints.result) == ("The server did not answer in time.", True)
    assert (chatty.state, len(chatty.whole.data)) == ("succeeded", 1_000_000)


def run_floods():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000,) * 2)
    asyncio.run(floods())


@pytest.mark.slow
def test_a_local_server_has_the_limit_of_any_other_and_fills_no_disk():
    assert problem_of(run_floods, seconds=40) == ""
