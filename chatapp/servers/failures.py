"""What went wrong with a server, in words for the user."""

import re
from dataclasses import dataclass, field
from typing import Any

import httpx2
from mcp.client import oauth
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
    did_not_run: bool = False  # a request that was sent got a definite no
    code: int | None = None  # with `data`, of the server's JSON-RPC error
    data: Any = field(default=None, repr=False)


@dataclass
class SignInNeeded(ServerError):
    message: str = "The server asks for a sign-in or a token."
    challenge: dict[str, str] = field(default_factory=dict)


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
    did_not_run = _is_refusal(cause, trace)
    if isinstance(cause, oauth.AuthorizationRequiredError):
        return SignInNeeded(challenge=cause.challenge.params if cause.challenge else {}, did_not_run=did_not_run)
    # Pydantic quotes the two ends of what it could not read, and half of a secret would get past the scrubber.
    detail = re.sub(r" \[type=\w+, input_value=.*", "", f"{type(cause).__name__}: {cause}")
    detail = f"{clip(scrubber.text(detail), 2_000)}\n{scrubber.text(trace.complaints)[-2_000:]}".strip()
    code, data = (cause.code, cause.data) if isinstance(cause, MCPError) else (None, None)
    return ServerError(_words(cause, trace), detail, did_not_run, code, data)


def _oauth_words(error: oauth.OAuthError) -> str:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return (
            f"{error.issuer} does not let Sayso register itself. The server's owner can register a client there, with "
            f"the redirect address {error.redirect_uri}, and enter its ID in the server's settings."
        )
    if isinstance(error, oauth.OAuthUnavailableError):
        return "The server's sign-in service cannot be reached. Try again in a moment."
    if error.reason in ("iss_mismatch", "iss_missing", "issuer_mismatch"):
        return "The sign-in was stopped: its answer could not be traced to the sign-in service that the server names."
    return {
        "resource_mismatch": "The sign-in was stopped: the server asks for a token that is meant for another address.",
        "too_many_authorizations": "The server keeps asking for a sign-in. This account may lack the rights it needs.",
        "access_denied": "The sign-in was declined.",
        "unknown_state": "This sign-in took too long, or was not started here. Start it again.",
        "insecure_server_url": "OAuth needs HTTPS, for the server and for Sayso, unless they are on this machine.",
        "unsafe_url": "The server names a sign-in address that is private or not HTTPS.",
    }.get(error.reason, "The OAuth sign-in did not work. If the server takes a token, use that instead.")


def _words(cause: BaseException, trace: Trace) -> str:
    if isinstance(cause, oauth.OAuthError):
        return _oauth_words(cause)
    if isinstance(cause, FileNotFoundError | PermissionError | NotADirectoryError):
        return "The server's program could not be started. Check its command and folder in the apply file."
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
        if not trace.url and not trace.requests:
            return "The server's program ended before it answered."
        return "The connection dropped before the server answered."
    if isinstance(cause, TimeoutError):
        return "The server did not answer in time."
    if isinstance(cause, MCPError) and cause.code not in (PARSE_ERROR, INVALID_REQUEST):  # the SDK's own verdicts
        return "The server reported an error."
    return "The server's reply is not valid MCP."


def _is_refusal(cause: BaseException, trace: Trace) -> bool:
    if isinstance(cause, oauth.OAuthError) and not trace.requests:
        return True  # there was no token to send it with
    if trace.status >= 300:
        return status_is_final(trace.status)
    return type(cause) is MCPError and error_code_is_final(cause.code)
