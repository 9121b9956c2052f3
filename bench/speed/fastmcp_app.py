"""FastMCP's proxy, as its documentation teaches: `python app.py PORT URL TOKEN fresh|shared`.

It stands before the same MCP server as Sayso, and has no sign-in, rules or storage. By default it opens a session with
the server for each request, and over half of its CPU goes to loading the trusted certificates for that. It can also
share one session, which costs far less. Its documentation advises that only for a server that is known to keep no
state.
"""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StreamableHttpTransport
from fastmcp.server import create_proxy


async def serve(target: Client | StreamableHttpTransport, port: int) -> None:
    proxy = create_proxy(target)
    await proxy.run_async(transport="http", host="127.0.0.1", port=port, show_banner=False, log_level="warning")


async def main(port: str, url: str, token: str, sessions: str) -> None:
    transport = StreamableHttpTransport(url, auth=token)
    if sessions == "shared":
        async with Client(transport) as connected:
            await serve(connected, int(port))
    else:
        await serve(transport, int(port))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
