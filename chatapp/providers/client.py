"""The one door to providers. Only a 429 is tried again: any other request may have run a hosted tool."""

import asyncio
import json
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, cast
from urllib.parse import quote

import httpx2
from django.conf import settings
from django.utils import timezone

from chatapp.lib.data import as_object, as_objects
from chatapp.lib.exact_json import read_float
from chatapp.lib.outbound import paced
from chatapp.lib.outbound.http import async_client
from chatapp.lib.outbound.unpacking import CannotUnpack, compressions_in, unpack
from chatapp.lib.retry_after import retry_after
from chatapp.lib.threads import in_thread
from chatapp.providers import blame
from chatapp.providers.errors import ModelError, StaleRequest, explain
from chatapp.providers.kinds import USER_DATA
from chatapp.providers.models import Provider
from chatapp.providers.reading import LAST_FRAME

LARGEST_REPLY = 64_000_000  # bytes, counted after it is unpacked
LARGEST_ERROR = 64_000
CONNECT_TIMEOUT = 10
RETRIES = 2
LONGEST_WAIT = 10  # seconds before each
FILE_TIMEOUT = httpx2.Timeout(60, connect=CONNECT_TIMEOUT)

# NaN is not JSON, and a database would refuse it. Some providers give arguments as an object, numbers included.
_decode = json.JSONDecoder(parse_constant=str, parse_float=read_float).decode
_clients: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, httpx2.AsyncClient] = weakref.WeakKeyDictionary()


def _client() -> httpx2.AsyncClient:
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        headers = {"Accept-Encoding": "gzip"}  # httpx would offer every compression that happens to be installed
        _clients[loop] = async_client(timeout=CONNECT_TIMEOUT, headers=headers, event_hooks={"response": [limit_reply]})
    return _clients[loop]


async def close() -> None:
    """For a process that stops."""
    if client := _clients.pop(asyncio.get_running_loop(), None):
        await client.aclose()


async def limit_reply(response: httpx2.Response) -> None:
    """A response hook. httpx would unpack each chunk whole, however large it becomes."""
    compressions = compressions_in(response.headers.pop("content-encoding", ""))
    response.stream = _BoundedStream(response.stream, compressions)


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, compressions: list[str]) -> None:
        self._stream, self._compressions, self._size = stream, compressions, 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._counted(self._stream)  # What arrives counts too, since it may unpack to nothing without end.
        if self._compressions:
            chunks = self._counted(unpack(chunks, self._compressions))
        try:
            async for chunk in chunks:
                yield chunk
        except CannotUnpack as error:
            raise httpx2.DecodingError(str(error)) from None

    async def aclose(self) -> None:
        # It holds the response, which holds this. Left so, the request's body would wait for a full collection.
        stream, self._stream = self._stream, httpx2.ByteStream(b"")
        await stream.aclose()

    async def _counted(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self._size += len(chunk)
            if self._size > LARGEST_REPLY:
                raise ModelError(f"The answer passed the limit of {LARGEST_REPLY // 10**6} MB. Ask for less.")
            yield chunk


def _headers(provider: Provider) -> dict[str, str]:
    headers = {"Authorization": provider.api_key and f"Bearer {provider.api_key}", "OpenAI-Project": provider.project}
    return {name: value for name, value in headers.items() if value}


def stream_headers(provider: Provider) -> dict[str, str]:
    return {**_headers(provider), "Accept": "text/event-stream", "Content-Type": "application/json"}


@asynccontextmanager
async def _request(
    provider: Provider, method: str, path: str, *, retries: int = RETRIES, base: str = "", **options: Any
) -> AsyncIterator[httpx2.Response]:
    """Waits out a rate limit that the provider says is short. Raises ModelError, also while the reply is read."""
    options.setdefault("headers", _headers(provider))
    try:
        for left in range(retries, -1, -1):
            async with _client().stream(method, f"{base or provider.url}/{path}", **options) as response:
                is_passing = response.status_code == 429 and response.headers.get("x-should-retry") != "false"
                wait = retry_after(response.headers) if left and is_passing else None
                if wait is None or wait > LONGEST_WAIT:
                    yield response
                    return
            await asyncio.sleep(wait)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise replace(_network(provider.title, error), is_passing=True) from None


async def stream(
    provider: Provider,
    body: dict[str, Any],
    send_by: datetime | None = None,
    note_wait: Callable[[float | None], None] = lambda seconds: None,
    pause: paced.Pause | None = None,
) -> AsyncGenerator[dict[str, Any], None]:
    """Yield the events of one response. Raises ModelError.

    Past `send_by` the request is not sent. `note_wait` gets the Retry-After that Azure sends even with a 200.
    `pause` is awaited when the events that have come are used up, so that the next read finds several.
    """
    name = provider.title

    async def check_clock(step: str, _: object) -> None:
        if send_by and step.endswith("send_request_headers.started") and timezone.now() > send_by:
            raise StaleRequest

    # An approval goes out only straight after the gate's check, so never after a wait.
    approves = any(item.get("approve") for item in as_objects(body.get("input")))
    async with _request(
        provider,
        "POST",
        "responses",
        retries=0 if approves else RETRIES,
        json=body,
        extensions={"trace": check_clock} if send_by else {paced.EXTENSION: pause} if pause else {},
        headers=stream_headers(provider),
        timeout=httpx2.Timeout(settings.MODEL_TIMEOUT, connect=CONNECT_TIMEOUT),
    ) as response:
        if not response.is_success or "text/event-stream" not in response.headers.get("content-type", ""):
            raise await _unexpected(name, response)
        note_wait(retry_after(response.headers))
        response.headers["content-type"] = "text/event-stream"  # Events are in UTF-8, whatever charset it named.
        # `limit_reply` bounds the whole reply, and one event can hold a picture.
        events = aiter(httpx2.EventSource(response, max_event_size=None))
        async with aclosing(cast(AsyncGenerator[httpx2.ServerSentEvent, None], events)) as frames:
            async for frame in frames:
                if frame.data.startswith("[DONE]"):
                    yield {"type": LAST_FRAME}
                elif frame.data:
                    event = _parse(name, frame.data)
                    # Servers that grew out of Chat Completions send an error without a type.
                    event.setdefault("type", "error" if event.get("error") else frame.event)
                    yield event


def _parse(name: str, data: str) -> dict[str, Any]:
    try:
        event = _decode(data)
    except (ValueError, RecursionError):
        raise ModelError(f"{name} sent something that is not JSON. Try again.", data[:500]) from None
    return as_object(event)


def _network(name: str, error: Exception) -> ModelError:
    detail = f"{type(error).__name__}: {error}"
    if isinstance(error, httpx2.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in detail:
        advice = "An admin can check it, or add its CA to the system's store."
        return ModelError(f"{name} has a certificate that is not trusted. {advice}", detail, refused=True)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError | httpx2.InvalidURL):
        return ModelError(f"{name} cannot be reached. Try again, or choose another model.", detail, refused=True)
    if isinstance(error, httpx2.TimeoutException):
        return ModelError(f"{name} took too long to answer. Try again.", detail)
    return ModelError(f"{name} dropped the connection before the answer was complete. Try again.", detail)


async def _unexpected(name: str, response: httpx2.Response) -> ModelError:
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
    error = explain(name, words, response.status_code, wait=retry_after(response.headers))
    if text.lstrip().startswith("<") and response.status_code not in (401, 429):
        error.message = (
            f"{name} sent an HTML page ({response.status_code}) instead of an answer. Its base URL may be wrong, "
            "or a proxy is in the way. Try again, or ask an admin."
        )
    elif response.is_success:
        error.is_reported = error.is_complaint = False  # it may well have answered, and charged for that
        error.message = f"{name} did not stream its answer. An admin can check that it speaks the Responses API."
    return error


async def _json(provider: Provider, path: str, method: str = "GET", **options: Any) -> dict[str, Any]:
    async with _request(provider, method, path, **options) as response:
        if not response.is_success or "json" not in response.headers.get("content-type", ""):
            raise await _unexpected(provider.title, response)
        await response.aread()
        return _parse(provider.title, response.text)


async def retrieve(provider: Provider, response_id: str) -> dict[str, Any]:
    """The stored response, or nothing if the provider cannot give it."""
    try:
        return await _json(provider, f"responses/{_segment(response_id)}")
    except ModelError:
        return {}


async def delete(provider: Provider, collection: str, remote_id: str) -> None:
    """What is gone already, or cannot be deleted there at all, counts as deleted. Raises ModelError."""
    async with _request(provider, "DELETE", f"{collection}/{_segment(remote_id)}") as response:
        if response.is_success or response.status_code in (404, 405, 410, 501):
            await response.aread()  # which leaves the connection for the next one
        elif not (failure := await _unexpected(provider.title, response)).gone:
            raise failure


async def list_models(provider: Provider) -> list[str]:
    entries = (await _json(provider, "models")).get("data")
    return [entry["id"] for entry in as_objects(entries) if isinstance(entry.get("id"), str)]


async def ask_server(provider: Provider, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """A route of the server's own, beside its /v1. Nothing if it has none. Raises ModelError if it does not say."""
    base = provider.url.removesuffix("/v1")
    # A POST can load a model, so its caller sets the time limit.
    options: dict[str, Any] = {"json": body, "timeout": None} if body else {}
    async with _request(provider, "POST" if body else "GET", path, base=base, retries=0, **options) as response:
        if response.is_server_error or response.status_code in (401, 403, 407, 408, 429):
            raise await _unexpected(provider.title, response)
        await response.aread()
        is_json = response.is_success and "json" in response.headers.get("content-type", "")
        return _parse(provider.title, response.text) if is_json else {}


async def upload(provider: Provider, name: str, media_type: str, data: bytes, life: timedelta) -> str:
    """The file's id at the provider, which deletes it after `life`. Raises ModelError."""
    expiry = {"expires_after[anchor]": "created_at", "expires_after[seconds]": str(int(life.total_seconds()))}
    files = {"file": (name, data, media_type)}

    async def send(purpose: str) -> object:
        form = {"purpose": purpose, **expiry}
        return (await _json(provider, "files", "POST", data=form, files=files, timeout=FILE_TIMEOUT)).get("id")

    try:
        file_id = await send("assistants" if provider.refuses(USER_DATA) else "user_data")
    except ModelError as error:
        if provider.refuses(USER_DATA) or not blame.named_parameters(error, ["purpose"]):
            raise
        file_id = await send("assistants")
        await in_thread(provider.remember, f"refuses {USER_DATA}")
    if not isinstance(file_id, str) or not file_id or not file_id.isprintable():
        raise ModelError(f"{provider.title} gave the upload no id.")
    return file_id


async def container_files(provider: Provider, container: str) -> list[dict[str, Any]]:
    """The newest hundred, or none if the provider cannot list them."""
    try:
        return as_objects((await _json(provider, f"containers/{_segment(container)}/files?limit=100")).get("data"))
    except ModelError:
        return []


async def download(provider: Provider, container: str, file_id: str, largest: int) -> bytes:
    """Raises ModelError."""
    path = f"containers/{_segment(container)}/files/{_segment(file_id)}/content"
    async with _request(provider, "GET", path, timeout=FILE_TIMEOUT) as response:
        if response.status_code in (404, 410):
            raise ModelError(f"{provider.title} no longer has it.")
        if not response.is_success:
            raise await _unexpected(provider.title, response)
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > largest:
                raise ModelError(f"It is larger than {largest // 10**6} MB.")
        return bytes(data)


def _segment(remote_id: str) -> str:
    return quote(remote_id, safe="").replace(".", "%2E")  # ".." would lead out of its folder
