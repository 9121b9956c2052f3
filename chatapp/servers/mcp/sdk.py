"""The MCP SDK and our HTTP client for it, imported at first use.

They take 30 MB and a second, and a plain chat has no need of them. Code on the event loop awaits `load` before it
touches `mcp`, `network` or `stdio`.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING

from django.utils.functional import SimpleLazyObject

from chatapp.lib.patience import our_own_time

__all__ = ["imported", "load", "mcp", "network", "stdio"]

# All who wait for the import would otherwise take the threads that look up addresses.
_importer = ThreadPoolExecutor(1, "import")


@cache
def imported() -> SimpleNamespace:
    import mcp.client.oauth
    import mcp.client.sse
    import mcp.client.streamable_http
    import mcp.shared.dispatcher
    import mcp.types

    from chatapp.servers.mcp import network, stdio

    network.ssl_context()  # reading the certificates would hold up the event loop
    return SimpleNamespace(mcp=mcp, network=network, stdio=stdio)


if TYPE_CHECKING:
    import mcp

    from chatapp.servers.mcp import network, stdio
else:
    mcp = SimpleLazyObject(lambda: imported().mcp)
    network = SimpleLazyObject(lambda: imported().network)
    stdio = SimpleLazyObject(lambda: imported().stdio)


async def load() -> None:
    if not imported.cache_info().currsize:
        with our_own_time():
            await asyncio.get_running_loop().run_in_executor(_importer, imported)
