"""The only module that uses other libraries' private names, each where the library has no public way.

Ruff keeps them out of the other modules. `tests/lib/test_internals.py` fails when one of them changes.
Every command loads this module, so each function imports its own library.
"""

import smtplib
import socket
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from django.http import HttpRequest


def loaded_user(request: "HttpRequest") -> Any:
    """The user, if Django has loaded one. Any use of `request.user` would ask the database."""
    return getattr(request, "_cached_user", None)


def shape_of_results(queryset: Any) -> Any:
    """Whether it gives instances, dicts, tuples or single values, as the class that would make them."""
    return queryset._iterable_class


def prefetched(row: Any, name: str) -> list[Any] | None:
    """What `row.<name>.all()` gives without a query, or None if it would make one."""
    found = getattr(row, "_prefetched_objects_cache", {}).get(name)
    return None if found is None else list(found)


def set_prefetched(row: Any, name: str, rows: list[Any]) -> None:
    """Django takes prefetched rows only from a query of its own."""
    queryset = getattr(row, name).get_queryset()
    queryset._result_cache, queryset._prefetch_done = rows, True
    vars(row).setdefault("_prefetched_objects_cache", {})[name] = queryset


def path_before_body(request: Any) -> bytes:
    """Twisted gives a request its path only after the whole body, which is too late to refuse a large one."""
    return bytes(request.channel._path)


class SmtpWithOwnSocket(smtplib.SMTP):
    """smtplib cannot be given a socket, and so cannot use a proxy."""

    def open_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        raise NotImplementedError

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self.open_socket(host, port, timeout)


def visiting_converter(visit: Callable[[Any], Any], **options: Any) -> Any:
    """latex2mathml has no limit on its work, and no hook by which to count it. `visit` gets and returns each node."""
    from latex2mathml.converter import Converter

    class Visiting(Converter):
        def _convert_group(self, nodes: Iterable[Any], *rest: Any, **named: Any) -> None:
            super()._convert_group(map(visit, nodes), *rest, **named)

    return Visiting(**options)


def replace_session_class(kind: type[Any]) -> None:
    """Apprise's plugins call `requests.post` themselves, and take no session, proxy or certificate store."""
    import requests

    requests.Session = requests.sessions.Session = kind  # type: ignore[misc]


def set_connection_pool(transport: Any, pool: Any) -> None:
    """httpx2's transport takes no network backend, which is where an address is checked as it is connected to."""
    transport._pool = pool


def skip_request_ids(client: Any, count: int) -> None:
    """The MCP SDK's client numbers its requests from 1, and cannot be told another start."""
    client.session._dispatcher._next_id += count


# The SDK's transport for local programs reads without a limit, so we have our own, which shares these steps with it.


def parse_mcp_line(line: str) -> Any:
    from mcp.client.stdio import _parse_line

    return _parse_line(line)


async def stop_mcp_program(process: Any) -> None:
    from mcp.client.stdio import _stop_server_process

    await _stop_server_process(process)


def close_mcp_program(process: Any) -> None:
    """This kills the program if it still runs."""
    from mcp.client.stdio import _close_subprocess_transport

    _close_subprocess_transport(process)
