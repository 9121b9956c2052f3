from typing import Literal

from chatapp.accounts.models import User
from chatapp.api.schemas import Body
from chatapp.lib.addresses import looks_private, same_origin, validate_url
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.servers.actions import save_server
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Server
from chatapp.servers.models.credentials import bare_token


class ServerChange(Body):
    label: str | None = None
    url: str | None = None
    description: str | None = None
    mode: Literal["auto", "hosted", "direct"] | None = None
    token: str | None = None
    headers: dict[str, str] | None = None


def save(server: Server, change: ServerChange, actor: User) -> None:
    given = change.model_dump(exclude_none=True)
    if change.url is not None:
        given["url"] = server.url_from(change.url)
        validate_url(given["url"])
        if looks_private(change.url) and not server.may_be_private:
            raise Refused(str(PRIVATE))
        # Otherwise a stolen API token could have the server's secrets sent to a host of the thief's.
        kept = [name for name in ("token", "headers") if getattr(server, name) and name not in given]
        has_moved = not same_origin(change.url, server.url)
        if has_moved and server.oauth_client_secret:
            raise Refused("This server has an OAuth client secret, so its host can be changed only on its page.")
        if has_moved and kept:
            needs = " and ".join(f"“{name}”" for name in kept)
            raise Refused(f"The host has changed. Give {needs} again, or empty.")
    if change.token:
        given["token"] = bare_token(change.token)
    for name, value in given.items():
        setattr(server, name, storable(value) if isinstance(value, str) else value)
    save_server(server, actor)
