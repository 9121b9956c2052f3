from typing import Protocol

from chatapp.servers.models import Server


class Host(Protocol):
    """What matters here of a provider."""

    @property
    def may_host(self) -> bool: ...

    @property
    def hosts_sse(self) -> bool: ...


def is_hosted(server: Server, provider: Host) -> bool:
    """Whether this provider connects to the server. Otherwise Sayso does."""
    if not provider.may_host or server.mode == Server.Mode.DIRECT or server.masks:
        return False
    if server.transport == Server.Transport.SSE and not provider.hosts_sse:
        return False
    if server.mode == Server.Mode.HOSTED and server.may_be_private:
        return True
    # A provider inside the private network must not become a way around the address rule.
    return server.is_public and server.url.lower().startswith("https:")
