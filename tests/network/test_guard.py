"""The address guard behind a proxy, as a pure function. No address here is looked up or dialled."""

from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.addresses import is_public
from chatapp.servers.mcp.network import host_for_proxy

PUBLIC, PUBLIC_6 = "93.184.216.34", "2606:2800:220:1::1"
addresses = st.lists(st.ip_addresses().map(str), max_size=3)


def test_the_proxy_is_given_the_checked_address_and_never_the_name():
    assert host_for_proxy("store.test", [PUBLIC_6, PUBLIC], allow_private=False) == PUBLIC
    assert host_for_proxy("store.test", [PUBLIC, "10.0.0.5"], allow_private=False) is None
    assert host_for_proxy("store.test", [], allow_private=False) is None


@given(addresses)
def test_only_a_public_address_is_asked_for_unless_private_ones_are_allowed(found):
    chosen = host_for_proxy("store.test", found, allow_private=False)
    assert chosen is None or (chosen in found and all(map(is_public, found)))
    assert host_for_proxy("store.test", found, allow_private=True) == "store.test"
