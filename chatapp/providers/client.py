"""The one door to providers. Nothing here retries: a repeated request could run a hosted tool twice."""

import asyncio
import json
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

import httpx
from django.conf import settings
from httpx_sse import EventSource

from chatapp.lib.data import as_object, as_objects
from chatapp.providers.errors import ModelError, explain
from chatapp.providers.models import Provider

LARGEST_STREAM = 64_000_000
LARGEST_ERROR = 64_000
CONNECT_TIMEOUT = 10

_clients: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, httpx.AsyncClient] = weakref.WeakKeyDictionary()


def _client() -> httpx.AsyncClient:
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        # The default pool of 100 connections would fail the 101st stream.
        _clients[loop] = httpx.AsyncClient(limits=httpx.Limits(max_connections=None), timeout=CONNECT_TIMEOUT)
    return _clients[loop]


def _headers(provider: Provider) -> dict[str, str]:
    headers = {"Authorization": provider.api_key and f"Bearer {provider.api_key}", "OpenAI-Project": provider.project}
    return {name: value for name, value in headers.items() if value}


class _BoundedStream(httpx.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > LARGEST_STREAM:
                raise ModelError(f"The answer passed the limit of {LARGEST_STREAM // 10**6} MB. Ask for less.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def stream(provider: Provider, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any], None]:
    """Yield the events of one response. Raises ModelError."""
    name = provider.title
    try:
        async with _client().stream(
            "POST",
            f"{provider.url}/responses",
            json=body,
            headers={**_headers(provider), "Accept": "text/event-stream"},
            timeout=httpx.Timeout(settings.MODEL_TIMEOUT, connect=CONNECT_TIMEOUT),
        ) as response:
            if not response.is_success or "text/event-stream" not in response.headers.get("content-type", ""):
                raise await _unexpected(name, response)
            response.stream = _BoundedStream(response.stream)
            async with aclosing(EventSource(response).aiter_sse()) as events:
                async for event in events:
                    if event.data and event.data != "[DONE]":
                        yield _parse(name, event.data)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _network(name, error) from None


def _parse(name: str, data: str) -> dict[str, Any]:
    try:
        event = json.loads(data, parse_constant=str)  # NaN is not JSON, and a database would refuse it
    except (ValueError, RecursionError):
        raise ModelError(f"{name} sent something that is not JSON. Try again.", data[:500]) from None
    return as_object(event)


def _network(name: str, error: Exception) -> ModelError:
    detail = f"{type(error).__name__}: {error}"
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
        return ModelError(f"{name} cannot be reached. Try again, or choose another model.", detail, refused=True)
    if isinstance(error, httpx.TimeoutException):
        return ModelError(f"{name} took too long to answer. Try again.", detail)
    return ModelError(f"{name} dropped the connection before the answer was complete. Try again.", detail)


async def _unexpected(name: str, response: httpx.Response) -> ModelError:
    text = ""
    async for chunk in response.aiter_text():
        text += chunk
        if len(text) > LARGEST_ERROR:
            break
    try:
        body = json.loads(text)
        words = body.get("error", body) if isinstance(body, dict) else text
    except (ValueError, RecursionError):
        words = text
    error = explain(name, words, response.status_code)
    if text.lstrip().startswith("<") and response.status_code not in (401, 429):
        error.message = (
            f"{name} sent an HTML page ({response.status_code}) instead of an answer. Its base URL may be wrong, "
            "or a proxy is in the way. Try again, or ask an admin."
        )
    elif response.is_success:
        error.message = f"{name} did not stream its answer. An admin can check that it speaks the Responses API."
    return error


async def _get(provider: Provider, path: str) -> Any:
    name = provider.title
    try:
        response = await _client().get(f"{provider.url}/{path}", headers=_headers(provider))
        if response.is_success and "json" in response.headers.get("content-type", ""):
            return _parse(name, response.text)
        raise await _unexpected(name, response)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _network(name, error) from None


async def retrieve(provider: Provider, response_id: str) -> dict[str, Any]:
    """The stored response, or nothing if the provider cannot give it."""
    try:
        return dict(await _get(provider, f"responses/{quote(response_id, safe='')}"))
    except ModelError:
        return {}


async def list_models(provider: Provider) -> list[str]:
    entries = (await _get(provider, "models")).get("data")
    return [entry["id"] for entry in as_objects(entries) if isinstance(entry.get("id"), str)]
