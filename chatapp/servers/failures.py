"""What went wrong with a server, in words for the user."""

import re
from dataclasses import dataclass

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types import INVALID_REQUEST, PARSE_ERROR

from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.servers.network import LARGEST_REPLY, Trace
from chatapp.servers.results import error_code_is_final, status_is_final

PRIVATE = "This address is private. Only admins, and people they allow, can reach private addresses."


@dataclass
class ServerError(Exception):
    message: str
    detail: str = ""


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def explain(error: BaseException, trace: Trace, allow_private: bool, scrubber: Scrubber) -> ServerError:
    cause = _cause(error)
    if isinstance(cause, ServerError):
        return cause
    if trace.private and not allow_private:
        return ServerError(PRIVATE)
    # Pydantic quotes the two ends of what it could not read, and half of a secret would get past the scrubber.
    detail = re.sub(r" \[type=\w+, input_value=.*", "", f"{type(cause).__name__}: {cause}")
    return ServerError(_words(cause, trace), clip(scrubber.text(detail), 2_000))


def _words(cause: BaseException, trace: Trace) -> str:
    if trace.too_large:
        return f"The server's reply passed the limit of {LARGEST_REPLY // 10**6} MB."
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        if "CERTIFICATE" in str(cause):
            return "The server's certificate is not trusted."
        return "The server cannot be reached. Check its address, and that it is running."
    if trace.status in (401, 403):
        return f"The server did not accept the credentials ({trace.status}). Check its token and headers."
    if 300 <= trace.status < 400:
        return f"The server redirects to another address ({trace.status}). Enter that address instead."
    if trace.status in (404, 405):
        return f"No MCP server answers at this address ({trace.status}). Its path often ends in /mcp."
    if trace.status >= 400:
        return f"The server answered with an error ({trace.status})."
    if trace.html:
        return "This address is a web page, not an MCP server. The server's path often ends in /mcp."
    if trace.lost_message or isinstance(cause, ConnectionClosedError | httpx2.TransportError):
        return "The connection dropped before the server answered."
    if isinstance(cause, TimeoutError):
        return "The server did not answer in time."
    if isinstance(cause, MCPError) and cause.code not in (PARSE_ERROR, INVALID_REQUEST):  # the SDK's own verdicts
        return "The server reported an error."
    return "The server's reply is not valid MCP."


def is_refusal(error: BaseException, trace: Trace) -> bool:
    """Whether a call that was sent got a definite no. Otherwise it may have run."""
    cause = _cause(error)
    if trace.status >= 300:
        return status_is_final(trace.status)
    return type(cause) is MCPError and error_code_is_final(cause.code)
