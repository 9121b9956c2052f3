"""Settings of a server that do not go together."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from chatapp.servers.models import credentials, url_keys

if TYPE_CHECKING:
    from chatapp.servers.models.servers import Server

LONGEST_TIMEOUT = timedelta(hours=1)


def problems(server: "Server") -> dict[str, str]:
    """By the name of the field to change."""
    found = {}
    # Many servers list their tools for anyone, so a placeholder would only fail at the first call.
    for name, values in (("url", [server.url]), ("token", [server.token]), ("headers", server.headers.values())):
        if any(map(credentials.PLACEHOLDER.search, values)):
            found[name] = str(credentials.HOLDS_PLACEHOLDER)
    if url_keys.HIDDEN in server.url:
        found["url"] = _("The dots stand for a key that was hidden. Put the real value there.")
    if server.token and server.authorization:
        found["headers"] = _("Give a token or an Authorization header, not both.")
    if server.masked_fields and server.mode == server.Mode.HOSTED:
        found["mode"] = _("Results cannot be masked in hosted mode, where the provider receives them first.")
    if server.timeout is not None and not timedelta() < server.timeout <= LONGEST_TIMEOUT:
        found["timeout"] = _("Give a time above zero, and of at most an hour.")
    if server.is_local and (server.url or server.owner_id or server.mode == server.Mode.HOSTED):
        found["url"] = _("A local server is shared and direct, and has a command in place of a URL.")
    elif server.is_local and (server.has_token or server.headers or server.per_user or server.oauth_client_id):
        found["token"] = _("A local server takes its credentials from env.")
    elif server.has_token and (server.per_user or server.oauth_client_id):
        found["token"] = _("A server that people sign in to has no token or Authorization header of its own.")
    elif server.oauth_client_secret and not server.oauth_client_id:
        found["oauth_client_id"] = _("A client secret needs its client ID.")
    return found
