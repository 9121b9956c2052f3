"""Sessions of `requests`, which django-allauth and Apprise use."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from chatapp.lib import internals
from chatapp.lib.outbound.proxies import UnusableProxy, proxy_for
from chatapp.lib.tls import trusted

_failures: ContextVar[list[OSError]] = ContextVar("failures")


class Session(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        _make_ours(self)


class _SessionOfALibrary(requests.Session):
    def __init__(self) -> None:
        super().__init__()
        if _failures.get(None) is not None:
            _make_ours(self)


def _make_ours(session: requests.Session) -> None:
    session.trust_env = False
    for prefix in ("http://", "https://"):
        session.mount(prefix, _Adapter())


@contextmanager
def imposed() -> Iterator[list[OSError]]:
    """For a library that calls `requests.post` itself and swallows its errors, as each of Apprise's plugins does.

    The sessions that this thread makes meanwhile are ours, and no others. Yields the errors that their requests meet.
    """
    internals.replace_session_class(_SessionOfALibrary)
    token = _failures.set([])
    try:
        yield _failures.get()
    finally:
        _failures.reset(token)


def _proxies(url: str) -> dict[str, str]:
    parts = urlsplit(url)
    try:
        proxy = proxy_for(parts.scheme, parts.hostname or "", parts.port)
    except UnusableProxy as error:
        raise requests.exceptions.ProxyError(str(error)) from None
    return {"all": proxy.url} if proxy else {}


def _is_usual(verify: object, cert: object) -> bool:
    """urllib3 writes any other choice into the context that it is given, and ours is shared."""
    return verify is True and not cert


class _Adapter(HTTPAdapter):
    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        try:
            options["proxies"] = _proxies(str(request.url))
            return super().send(request, *args, **options)
        except OSError as error:
            _failures.get([]).append(error)
            raise

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if _is_usual(verify, cert):
            pool["ssl_context"] = trusted()
        return host, pool

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        if not _is_usual(verify, cert):
            super().cert_verify(conn, url, verify, cert)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.startswith("https:"):
            options["proxy_ssl_context"] = trusted()
        return super().proxy_manager_for(proxy, **options)
