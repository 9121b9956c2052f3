"""Which way a connection goes. These are pure functions, so no address here is looked up or dialled."""

import ipaddress
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.outbound.proxies import Proxy, UnusableProxy, proxy_for, read_proxy

GATE = Proxy("http", "gate.test", 3128)


def is_direct(host, no_proxy, port=None):
    return proxy_for("https", host, port, {"all": "gate.test:3128", "no": no_proxy}) is None


def test_no_test_inherits_this_machines_proxy():
    assert [name for name in os.environ if name.lower().endswith("_proxy")] == []


def test_both_letter_cases_count_and_the_schemes_own_variable_wins(monkeypatch):
    variables = {"ALL_PROXY": "socks://all.test", "HTTPS_PROXY": "upper.test", "https_proxy": "lower.test"}
    for name, value in {**variables, "HTTP_PROXY": " ", "No_Proxy": "inside.test"}.items():
        monkeypatch.setenv(name, value)
    chosen = [proxy_for(scheme, "store.test", None).host for scheme in ("https", "http", "smtp")]
    assert (chosen, proxy_for("https", "inside.test", None)) == (["lower.test", "all.test", "all.test"], None)


@pytest.mark.parametrize(
    "host",
    ["localhost", "LOCALHOST.", "app.localhost", "127.8.0.3", "[::1]", "::ffff:127.0.0.1", "0.0.0.0"],
)
def test_loopback_is_always_direct(host):
    assert is_direct(host, "")


@pytest.mark.parametrize(
    ("no_proxy", "covered", "not_covered"),
    [
        ("corp.test", "Wiki.Corp.test.", "notcorp.test"),
        (".corp.test", "corp.test", "corp.test.other.test"),
        ("a.test, *.CORP.test", "wiki.corp.test", "b.test"),
        ('"a.test;b.test c.test"', "b.test", "d.test"),
        ("https://corp.test/", "corp.test", "other.test"),
        ("corp.test:443,other.test:8443", "corp.test", "other.test"),
        ("bücher.test", "xn--bcher-kva.test", "bucher.test"),
        ("10.1.2.3/8", "10.200.0.1", "110.0.0.1"),
        ("10.1.2.3", "10.1.2.3", "110.1.2.3"),
        ("10.*", "10.1.2.3", "10.corp.test"),
        ("fd00::/8", "fd12::1", "fe80::1"),
        ("[fd00::]/8", "[fd12::1]", "10.0.0.1"),
        ("[fd00::1]:443", "fd00:0::1", "fd00::2"),
        ("fd00::1", "fd00::1", "fd00::1:1"),
        (",,10.0.0.0/99,<local>,.,corp.test", "corp.test", "other.test"),
    ],
)
def test_no_proxy_as_people_write_it(no_proxy, covered, not_covered):
    assert (is_direct(covered, no_proxy), is_direct(not_covered, no_proxy)) == (True, False)


@given(st.ip_addresses(), st.integers(0, 32))
def test_a_range_and_a_star_cover_what_lies_in_them(address, bits):
    address = getattr(address, "ipv4_mapped", None) or address
    assert is_direct(str(address), str(ipaddress.ip_network((address, bits), strict=False)))
    assert is_direct(str(address), "corp.test,*")


@pytest.mark.parametrize(
    ("value", "proxy"),
    [
        ("gate.test:3128", GATE),
        (' "HTTP://Gate.test:3128/" ', GATE),
        ("socks://[fd00::1]/", Proxy("socks5h", "fd00::1", 1080)),
        ("https://CORP%5Cdesk:p@ss%2F@gate.test", Proxy("https", "gate.test", 443, "CORP\\desk", "p@ss/")),
    ],
)
def test_a_proxy_as_people_write_it(value, proxy):
    assert read_proxy("all", value) == read_proxy("all", proxy.url) == proxy


@pytest.mark.parametrize("value", ["socks4://gate.test", "http://desk:12#secret@gate.test", "http://", "gate.test:x"])
def test_a_proxy_that_cannot_be_used_is_named_and_not_quoted(value):
    with pytest.raises(UnusableProxy, match=r"^HTTPS_PROXY must look like") as caught:
        proxy_for("https", "store.test", None, {"https": value})
    assert "gate.test" not in str(caught.value)


@given(st.text(), st.text(), st.text())
def test_no_text_breaks_the_reading(host, value, no_proxy):
    with suppress(UnusableProxy):
        assert isinstance(proxy_for("https", host, None, {"https": value, "no": no_proxy}), Proxy | None)
