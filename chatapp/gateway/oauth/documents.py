"""Fetching a client's metadata document."""

import anyio
import httpx2
from django.utils.translation import gettext as _

from chatapp.lib.errors import Refused
from chatapp.servers.mcp.network import Route, http_client
from chatapp.servers.mcp.wire import Wire

LARGEST = 16_000
SECONDS = 10


async def fetch(url: str, *, allow_private: bool = False) -> bytes:
    """Stops just past LARGEST. Whoever sent the link chose the address, so an admin's rights do not apply to it."""
    wire, body = Wire(), b""
    client = http_client({"Accept": "application/json"}, wire, Route(redirects=False), allow_private=allow_private)
    try:
        with anyio.fail_after(SECONDS):
            async with client, client.stream("GET", url) as response:
                if response.status_code != 200:
                    words = _("The client's metadata document answered with status %(status)s.")
                    raise Refused(words % {"status": response.status_code})
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > LARGEST:
                        break
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, UnicodeError):
        if wire.private and not allow_private:
            words = _("The client's metadata document is at a private address, which Sayso does not fetch.")
        else:
            words = _("Sayso could not fetch the client's metadata document. Try again, or give the client a token.")
        raise Refused(words) from None
    return body
