"""Who connects to a server, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from django.utils.translation import gettext as _

from chatapp.servers.models import Server


class Host(Protocol):
    """What matters here of a provider."""

    @property
    def name(self) -> str: ...

    @property
    def may_host(self) -> bool: ...

    def can(self, ability: Literal["sse"]) -> bool: ...


@dataclass(frozen=True)
class Way:
    hosted: bool
    why: str

    @property
    def mode(self) -> str:
        return "hosted" if self.hosted else "direct"


def is_hosted(server: Server, provider: Host) -> bool:
    """Whether this provider connects to the server. Otherwise Sayso does."""
    return way_to(server, provider).hosted


def way_to(server: Server, provider: Host) -> Way:
    if why := _why_always_direct(server):
        return Way(False, why)
    if not provider.may_host:
        return Way(False, _("The provider is not known to wait for approval, so it might run tools unasked."))
    if server.transport == Server.Transport.SSE and not provider.can("sse"):
        return Way(False, _("The provider cannot connect to a server on the legacy SSE transport."))
    if server.mode == Server.Mode.AUTO:
        return Way(True, _("Its address is public HTTPS, it has no credentials, and the provider waits for approval."))
    return Way(True, _("It is set to hosted, so the provider is given its address and any token, headers or sign-in."))


def ways_to(server: Server, providers: Iterable[Host]) -> dict[Way, list[str]]:
    """Each way in use, with the names of the providers that take it."""
    ways: dict[Way, list[str]] = {}
    for provider in providers:
        ways.setdefault(way_to(server, provider), []).append(provider.name)
    return ways or {Way(False, _why_always_direct(server) or _("There is no provider yet.")): []}


def _why_always_direct(server: Server) -> str:
    if server.is_local:
        return _("It is a program that Sayso starts.")
    if server.mode == Server.Mode.DIRECT:
        return _("It is set to direct.")
    if server.masks:
        return _("Its results are masked, and a provider that connected would see them first.")
    if server.mode == Server.Mode.HOSTED and server.may_be_private:
        return ""
    # A provider inside the private network must not become a way around the address rule.
    if not server.is_public:
        return _("Its address is private.") if server.listed_at else _("Its address is not known to be public yet.")
    if not server.url.lower().startswith("https:"):
        return _("Its address is not HTTPS.")
    # A provider that holds a server's credentials can call it at any time, past the gate.
    if server.mode == Server.Mode.AUTO and server.has_credentials:
        return _("It has credentials, or an address that could hold a key. Sayso keeps those from the provider.")
    if server.mode == Server.Mode.AUTO and server.previews:
        return _("It has previews, and a provider would run several calls with no recheck between them.")
    if server.mode == Server.Mode.AUTO and server.keeps_session:
        return _("It keeps a session between calls, which a provider could drop while a call waits.")
    return ""
