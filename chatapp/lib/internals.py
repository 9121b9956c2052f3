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


def watched_sql_parser(refusal: type[Exception]) -> Any:
    """A mixin for a dialect's parser. sqlglot has no public way to bound its work, or to tell what it took a token for.

    It notes where each call and type starts, and raises `refusal` where sqlglot would guess.
    """
    from sqlglot import Parser, TokenType, exp
    from sqlglot.dialects.mysql import MySQL

    class Watched(Parser):
        budget: Any  # its `steps` count down
        calls: set[int]
        types: set[int]
        literal_types: set[int]

        def _advance(self, times: int = 1) -> None:
            self.budget.steps -= 1
            if self.budget.steps < 0:
                raise refusal
            super()._advance(times)

        def _warn_unsupported(self) -> None:
            """sqlglot would log the statement here, and carry on with an opaque Command."""
            raise refusal

        def _parse_function_call(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
            name, following = self._curr, self._next
            call = super()._parse_function_call(*args, **kwargs)
            if call and following.token_type == TokenType.L_PAREN:
                self.calls.add(name.start)
            return call

        def _parse_field(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
            after_dot = self._prev.token_type == TokenType.DOT
            field = super()._parse_field(*args, **kwargs)
            # No qualified function is allowed, and for each one in a chain sqlglot would copy all that came before.
            if after_dot and isinstance(field, exp.Func | exp.Window):
                raise refusal
            return field

        def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
            at_comma = self._curr.token_type == TokenType.COMMA
            join = super()._parse_join(*args, **kwargs)
            if at_comma and not join:
                raise refusal  # sqlglot would drop the comma, and miss a table that is named like a keyword.
            return join

        def _parse_derived_table_values(self, *args: Any, **kwargs: Any) -> exp.Values | None:
            starts_row = self._next.token_type == TokenType.L_PAREN
            if isinstance(self.dialect, MySQL) and self._next.token_type == TokenType.ROW:
                starts_row = True
            if self._curr.token_type == TokenType.VALUES and not starts_row:
                raise refusal  # In PostgreSQL, `FROM values v` reads a table.
            return super()._parse_derived_table_values(*args, **kwargs)

        def _parse_types(self, check_func: bool = False, *args: Any, **kwargs: Any) -> exp.Expr | None:
            name = self._curr
            found = super()._parse_types(check_func, *args, **kwargs)
            # With `check_func`, sqlglot is only trying whether an expression starts with a type.
            if found and not check_func:
                self.types.add(name.start)
            elif found and self._curr.token_type == TokenType.STRING:
                self.literal_types.add(name.start)
            return found

    return Watched
