"""A server's error is masked before it is shortened."""

import asyncio

from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from tests.fakes.raw_mcp import RawServer
from tests.servers.test_client import problem

NUMBER = "4111111111111111"
ERROR = {"code": -32602, "message": f"{NUMBER} was declined.\n{'More words. ' * 200}\ncard_number: {NUMBER}"}


class Unlistable(RawServer):
    def _answer(self, method, params):
        if method == "tools/list":
            return {"error": ERROR}
        return super()._answer(method, params)


def test_a_value_is_masked_although_its_name_is_in_the_part_that_is_left_out():
    async def send(url):
        async with Session(Access(Server(url=url, final_url=url, transport="http"), allow_private=True)) as session:
            return await client.call_tool(session, "echo", {}, seconds=20, masks=["card*"])

    with RawServer(error=ERROR) as raw:
        said = asyncio.run(send(raw.url)).result
    assert (len(raw.calls), "[masked] was declined" in said, NUMBER in said) == (1, True, False)


def test_the_error_of_a_listing_is_masked_too():
    with Unlistable() as raw:
        said = problem(raw.url, masked_fields=["card*"]).detail
    assert ("[masked] was declined" in said, NUMBER in said) == (True, False)
