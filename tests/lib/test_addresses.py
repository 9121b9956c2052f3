"""Pure functions: nothing here connects."""

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib import addresses

V4 = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"]
OTHERS = ["224.0.0.0/3", "::/96", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8", "64:ff9b:1::/48", "2001::/32"]


@given(st.one_of(st.ip_addresses(network=network) for network in V4 + OTHERS))
def test_no_address_of_a_private_range_is_public(address):
    assert not addresses.is_public(str(address))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(address):
    high, low = divmod(int(address), 65536)
    wrapped = [f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{high:x}:{low:x}::1"]
    assert [addresses.is_public(each) for each in wrapped] == [addresses.is_public(str(address))] * 3


def test_ordinary_addresses_are_public():
    assert all(map(addresses.is_public, ["93.184.216.34", "2606:2800:220:1::1"]))


def test_a_url_can_show_by_itself_that_it_is_private():
    hosts = ["LOCALHOST.", "app.localhost", "[::1]", "10.0.0.1:8000", "tools.example"]
    assert [addresses.looks_private(f"http://{host}/mcp") for host in hosts] == [True] * 4 + [False]


@pytest.mark.parametrize(
    "url", ["HTTPS://Tools.Example.:443/MCP/", "http://tools.example//a/../%6dcp?key=1#x", "https://ｔools.example/mcp"]
)
def test_every_spelling_of_an_address_is_one_endpoint(url):
    assert addresses.endpoint(url) == "tools.example/mcp"


@given(st.lists(st.sampled_from([*"[]:/@.%?#\\é℀ \n", "a", "80", "::1", "xn--"]), max_size=8).map("".join))
def test_an_address_is_refused_in_words_or_can_be_judged(rest):
    try:
        addresses.validate_url(url := f"http://{rest}")
    except ValidationError as error:
        assert "address" in error.message
    else:
        assert addresses.looks_private(url) in (True, False)
        assert not addresses.endpoint(url).startswith("/")


@pytest.mark.parametrize("url", ["file:///etc/hosts", "https://a:hidden@tools.example", "https://a:hidden", "http://"])
def test_what_is_no_plain_web_address_is_refused_without_repeating_it(url):
    with pytest.raises(ValidationError) as refusal:
        addresses.validate_url(url)
    assert "hidden" not in refusal.value.message
