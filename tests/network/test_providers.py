import asyncio

import pytest

from chatapp.lib.outbound import http
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from tests.fakes.provider import Say
from tests.network.conftest import PASSWORD, behind


def reply_from(url, provider):
    async def read():
        body = {"model": "gpt-5.4", "input": "Hi", "stream": True}
        return [event async for event in client.stream(Provider(name="main", base_url=url, api_key=key), body)]

    key = provider.api_key
    provider.script(Say("Hello."))
    return "".join(event["delta"] for event in asyncio.run(read()) if event["type"] == "response.output_text.delta")


@pytest.mark.parametrize("no_proxy", ["", "localhost,127.0.0.0/8,::1"])
def test_a_model_on_loopback_is_reached_directly(company, provider, monkeypatch, no_proxy):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (reply_from(f"{provider.origin}/v1", provider), company.proxy.asked) == ("Hello.", [])


@behind("http", "https", "socks")
def test_an_answer_streams_through_the_proxy(company, provider):
    company.publish("models.test", provider.port)
    assert [reply_from(f"{scheme}://models.test/v1", provider) for scheme in ("https", "http")] == ["Hello."] * 2
    assert company.proxy.asked == ["models.test:443", "models.test:80"]


@pytest.mark.parametrize("mood", ["willing", "silent", "abrupt"])
def test_a_proxy_that_makes_no_connection_is_named_and_nothing_counts_as_sent(company, provider, monkeypatch, mood):
    company.proxy.mood = mood
    if mood == "silent":
        monkeypatch.setattr(http, "TUNNEL_SECONDS", 0.05)
    with pytest.raises(ModelError) as caught:
        reply_from("https://models.test/v1", provider)
    assert caught.value.refused
    assert f"The proxy at 127.0.0.1:{company.proxy.port} made no connection" in caught.value.detail
    assert PASSWORD[-9:] not in caught.value.detail


def test_a_variable_that_cannot_be_read_is_named_and_spares_loopback(provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://sayso:hidden-word@127.0.0.1:1")
    assert reply_from(f"{provider.origin}/v1", provider) == "Hello."
    with pytest.raises(ModelError) as caught:
        reply_from("https://models.test/v1", provider)
    assert ("ALL_PROXY must look like" in caught.value.detail, "hidden-word" in caught.value.detail) == (True, False)
