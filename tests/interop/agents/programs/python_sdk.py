"""The Python SDK, given only the address. It finds the OAuth server, registers, and opens the consent page."""

import asyncio

from mcp import Client
from mcp.client.oauth import BrowserAuth
from pipe import URL, next_call, report


async def open_url(url):
    report(open=url)


async def main():
    async with Client(URL, auth=BrowserAuth("Python SDK", open_url=open_url)) as client:
        listing = await client.list_tools()
        report(tools=[tool.name for tool in listing.tools], revision=client.protocol_version)
        while call := await next_call():
            result = await client.call_tool(*call)
            report(words="\n".join(part.text for part in result.content), is_error=result.is_error)


asyncio.run(main())
