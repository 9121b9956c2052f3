"""HTTP clients that take the right proxy for each address and trust the same certificates."""

import math
from collections.abc import Awaitable, Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import anyio
import httpx2

from chatapp.lib.outbound import paced
from chatapp.lib.outbound.proxies import Proxy, UnusableProxy, proxy_for
from chatapp.lib.tls import trusted

Send = Callable[[httpx2.Request], Awaitable[httpx2.Response]]

TUNNEL_SECONDS = 20  # to reach the proxy, and for it to reach the other end


def client(**options: Any) -> httpx2.Client:
    return httpx2.Client(transport=_Transport(), trust_env=False, **options)


def async_client(**options: Any) -> httpx2.AsyncClient:
    """It keeps no cookie, because one client carries everybody's requests, under every provider's key."""
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    return httpx2.AsyncClient(transport=_AsyncTransport(), trust_env=False, cookies=no_cookies, **options)


def choose_proxy(url: httpx2.URL) -> Proxy | None:
    try:
        return proxy_for(url.scheme, url.host, url.port)
    except UnusableProxy as error:
        raise httpx2.ProxyError(str(error)) from None


def transport_options(proxy: Proxy | None) -> dict[str, Any]:
    # The default pool of 100 connections would fail the 101st stream.
    options = {"verify": trusted(), "limits": httpx2.Limits(max_connections=None)}
    if proxy:
        options["proxy"] = httpx2.Proxy(proxy.url, ssl_context=trusted() if proxy.scheme == "https" else None)
    return options


async def send_through(proxy: Proxy, send: Send, request: httpx2.Request) -> httpx2.Response:
    """Whatever fails before the request itself begins is a ProxyError, so the caller knows that nothing was sent.

    The request's own `trace` is not told of the exchange that opens the tunnel.
    """
    extensions, has_begun = request.extensions, False

    async def trace(step: str, details: dict[str, Any]) -> None:
        nonlocal has_begun
        if _begins_request(step, details):
            has_begun, limit.deadline = True, math.inf
        if has_begun and "trace" in extensions:
            await extensions["trace"](step, details)

    request.extensions = {**extensions, "trace": trace}
    try:
        with anyio.fail_after(TUNNEL_SECONDS) as limit:
            response = await send(request)
    except Exception as error:  # The SOCKS library's own errors come through httpx as they are.
        if has_begun or _is_untrusted(error):
            raise
        raise _no_connection(proxy, str(error)) from None
    finally:
        request.extensions = extensions
    if response.status_code == 407 and request.url.scheme == "http":
        await response.aclose()
        raise _no_connection(proxy, "407 Proxy Authentication Required")
    return response


def _begins_request(step: str, details: dict[str, Any]) -> bool:
    return step.endswith("send_request_headers.started") and details["request"].method != b"CONNECT"


def _is_untrusted(error: Exception) -> bool:
    """Callers have words of their own for this."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


def _no_connection(proxy: Proxy, cause: str) -> httpx2.ProxyError:
    cause = cause[:200].rstrip(".") or "no answer"
    return httpx2.ProxyError(f"The proxy at {proxy} made no connection: {cause}.")


class _AsyncTransport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._ways: dict[Proxy | None, httpx2.AsyncHTTPTransport] = {}
        self._paced: paced.PacedTransport | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = choose_proxy(request.url)
        # Only httpx's own transport knows every kind of proxy, and reports its steps to a `trace`.
        if paced.EXTENSION in request.extensions and not proxy and "trace" not in request.extensions:
            self._paced = self._paced or paced.PacedTransport()
            return await self._paced.handle_async_request(request)
        if proxy not in self._ways:
            self._ways[proxy] = httpx2.AsyncHTTPTransport(**transport_options(proxy))
        send = self._ways[proxy].handle_async_request
        if not proxy:
            return await send(request)
        return await send_through(proxy, send, request)

    async def aclose(self) -> None:
        for way in filter(None, [*self._ways.values(), self._paced]):
            await way.aclose()


class _Transport(httpx2.BaseTransport):
    def __init__(self) -> None:
        self._ways: dict[Proxy | None, httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy, has_begun = choose_proxy(request.url), False
        if proxy not in self._ways:
            self._ways[proxy] = httpx2.HTTPTransport(**transport_options(proxy))
        if not proxy:
            return self._ways[proxy].handle_request(request)

        def trace(step: str, details: dict[str, Any]) -> None:
            nonlocal has_begun
            has_begun |= _begins_request(step, details)

        request.extensions = {**request.extensions, "trace": trace}
        try:
            return self._ways[proxy].handle_request(request)
        except Exception as error:
            if has_begun or _is_untrusted(error):
                raise
            raise _no_connection(proxy, str(error)) from None

    def close(self) -> None:
        for way in self._ways.values():
            way.close()
