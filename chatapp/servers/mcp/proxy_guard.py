"""The address guard behind a proxy, which would look a name up for itself and could find another address."""

from collections.abc import Sequence

from chatapp.lib.addresses import is_public


def are_public(addresses: Sequence[str]) -> bool:
    """A name that this machine cannot look up may be anything."""
    return bool(addresses) and all(map(is_public, addresses))


def host_for_proxy(name: str, addresses: Sequence[str], *, allow_private: bool) -> str | None:
    """What the proxy may be asked to connect to, given the addresses that the name has here."""
    if allow_private:
        return name
    if not are_public(addresses):
        return None
    return min(addresses, key=lambda address: ":" in address)  # Many proxies have no IPv6.
