"""The MCP SDK and our HTTP client for it, imported at first use.

They take 30 MB and a second, and a plain chat has no need of them. Code on the event loop awaits `load` before it
touches `mcp`, `network` or `stdio`.
"""

import asyncio
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING

from django.utils.functional import SimpleLazyObject

__all__ = ["imported", "load", "mcp", "network", "stdio"]


@cache
def imported() -> SimpleNamespace:
    import mcp.client.oauth
    import mcp.client.sse
    import mcp.client.streamable_http
    import mcp.shared.dispatcher
    import mcp.types

    from chatapp.servers import network, stdio

    return SimpleNamespace(mcp=mcp, network=network, stdio=stdio)


if TYPE_CHECKING:
    import mcp

    from chatapp.servers import network, stdio
else:
    mcp = SimpleLazyObject(lambda: imported().mcp)
    network = SimpleLazyObject(lambda: imported().network)
    stdio = SimpleLazyObject(lambda: imported().stdio)


async def load() -> None:
    if not imported.cache_info().currsize:
        await asyncio.to_thread(imported)
