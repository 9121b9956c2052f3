"""Rate limits, and refusals whose status does not say what to do."""

import asyncio
import time

import pytest
from django.utils.http import http_date

from chatapp.chats.models import Response
from chatapp.lib.retry_after import retry_after
from chatapp.providers import client
from chatapp.providers.errors import ModelError, explain
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading
from tests.fakes.raw_mcp import StaticServer
from tests.people import answer, refund, states

TOO_LARGE = "Request too large for gpt-4.1 on tokens per min (TPM): Limit 30000, Requested 37313."


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "7"}, 7),
        ({"retry-after": "1", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": http_date(0)}, 0),
        *(({"retry-after": odd}, None) for odd in ("soon", "-1", "nan", "inf")),
    ],
)
def test_retry_after_is_read_in_each_of_its_forms(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_short_rate_limit_is_waited_out(direct):
    direct.provider.fail_next(429, headers={"Retry-After": "1"})
    started = time.monotonic()
    chat = direct.support.ask("Hello")
    assert (answer(chat), len(direct.provider.requests), time.monotonic() - started >= 1) == ("Done.", 2, True)


@pytest.mark.parametrize(
    ("status", "wait", "requests", "words"),
    [
        (429, "0", 3, "Wait a moment"),
        (429, "40", 1, "Wait 40 seconds"),
        (429, "600", 1, "Wait 10 minutes"),
        (503, "0", 1, "failed while answering"),
    ],
)
def test_any_other_wait_is_left_to_the_user(direct, status, wait, requests, words):
    for _ in range(3):
        direct.provider.fail_next(status, headers={"Retry-After": wait})
    assert words in direct.support.ask("Hello")["error"]["message"]
    assert len(direct.provider.requests) == requests


def test_an_approval_is_not_sent_again_without_the_gate(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(429, headers={"Retry-After": "0"})
    hosted.finance.approve(call)
    assert (states(hosted.support.wait(chat)), len(hosted.provider.requests)) == (["approved"], 2)


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (400, "Incorrect API key provided: xa***yz.", "did not accept the API key (400)"),
        (402, {"code": 402, "message": "Insufficient credits"}, "quota is used up"),
        (400, {"code": "array_above_max_length", "param": "tools"}, "Switch some off"),
        (400, {"code": "invalid_function_parameters", "param": "tools"}, "Switch some off"),
    ],
)
def test_a_refusal_with_a_cause_of_its_own_does_not_blame_the_history(direct, status, error, words):
    chat = direct.support.ask("Hello")
    direct.provider.fail_next(status, {"error": error})
    assert words in direct.support.say(chat, "Again")["error"]["message"]
    assert Response.objects.get().reuse == Response.Reuse.CHAIN


def test_a_content_filter_is_named(direct):
    direct.provider.fail_next(400, {"error": {"code": "content_filter", "param": "prompt"}})
    assert "content policy" in direct.support.ask("Hello")["error"]["message"]


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_that_no_wait_would_let_through_is_made_shorter(direct, status):
    chat = direct.support.ask("A long question. " * 200)
    direct.provider.fail_next(status, {"error": {"code": "rate_limit_exceeded", "message": TOO_LARGE}})
    chat = direct.support.say(chat, "Again")
    assert (chat["error"], "characters were left out" in direct.told()) == (None, True)


def test_a_rate_limit_that_the_provider_calls_final_is_not_waited_out(direct):
    direct.provider.fail_next(429, headers={"Retry-After": "0", "x-should-retry": "false"})
    assert (bool(direct.support.ask("Hello")["error"]), len(direct.provider.requests)) == (True, 1)


def test_a_proxy_that_opens_no_tunnel_has_sent_nothing(monkeypatch):
    with StaticServer(503) as proxy:
        monkeypatch.setenv("https_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "elsewhere.invalid")
        with pytest.raises(ModelError) as caught:
            asyncio.run(client.list_models(Provider(name="main", base_url="https://models.test/v1")))
    assert (caught.value.detail.startswith("ProxyError"), caught.value.refused) == (True, True)


GONE = {"type": "error", "message": "Container cntr_1 is expired."}
CALL = {"type": "mcp_call", "id": "mcp_1"}


@pytest.mark.parametrize(
    ("events", "refused"),
    [
        ([GONE], True),
        ([{"type": "response.created", "response": {"id": "resp_1"}}, GONE], False),
        ([{"type": "response.output_item.added", "item": CALL}, GONE], False),
        ([GONE, {"type": "response.output_item.done", "item": CALL}], False),
        ([GONE, {"type": "response.failed", "response": {"output": [CALL]}}], False),
    ],
)
def test_an_error_in_a_stream_frees_its_approvals_only_if_nothing_had_begun(events, refused):
    reading = Reading()
    for event in events:
        reading.take(event)
    assert reading.error.refused is refused


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ({"code": "image_parse_error"}, "an image"),
        ({"code": "invalid_image_format"}, "an image"),
        ({"code": "image_content_policy_violation"}, "content policy"),
        ({"code": "invalid_prompt", "message": "It was flagged as violating our usage policy."}, "content policy"),
        ({"code": "server_error"}, "failed while answering"),
    ],
)
def test_a_failed_response_that_would_fail_again_says_what_to_change(error, words):
    assert words in explain("The provider", error).message


@pytest.mark.parametrize(
    "frame",
    [
        'data: {"error": {"code": 400, "message": "The prompt is too long"}}',
        'event: error\ndata: {"message": "The prompt is too long"}',
    ],
)
def test_an_error_frame_without_a_type_keeps_its_cause(frame):
    async def read(provider):
        async for event in client.stream(provider, {}):
            reading.take(event)
        reading.end()

    reading = Reading()
    with StaticServer(200, f"{frame}\n\ndata: [DONE] \n\n", {"content-type": "text/event-stream"}) as server:
        asyncio.run(read(Provider(name="main", base_url=server.origin)))
    assert (reading.error.too_long, reading.error.detail) == (True, "The prompt is too long")
