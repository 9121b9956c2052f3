"""What went wrong with a server, in words for the user."""

import re

import httpx2
import mcp
from mcp.client import oauth

from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.servers.mcp import network
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import error_code_is_final, status_is_final
from chatapp.servers.mcp.wire import LARGEST_REPLY, MOST_LINES, Wire

LONGEST_DETAIL = 2_000
LONGEST_MASKED = 20_000  # More than is shown, since a value's name may lie beyond the cut.
PRIVATE = "This address is private. Only admins, and people they allow, can reach private addresses."

# By the `reason` of the SDK's OAuthError.
_BY_REASON = {
    **dict.fromkeys(
        ["iss_mismatch", "iss_missing", "issuer_mismatch"],
        "The sign-in was stopped: its answer could not be traced to the sign-in service that the server names.",
    ),
    **dict.fromkeys(
        ["unknown_state", "expired", "wrong_session", "wrong_user"],
        "This sign-in took too long, or was not started here. Start it again.",
    ),
    **dict.fromkeys(
        ["too_many_authorizations", "scope_not_granted"],
        "The server keeps asking for a sign-in. This account may lack the rights it needs.",
    ),
    "scope_excluded": "The server needs a scope that is not among its OAuth scopes. Its owner can add that.",
    "client_issuer_mismatch": "The server now names another sign-in service. Its owner can enter a client ID for that.",
    "pkce_not_advertised": "The sign-in was stopped: the sign-in service does not offer PKCE, which MCP requires.",
    "resource_mismatch": "The sign-in was stopped: the server asks for a token that is meant for another address.",
    "access_denied": "The sign-in was declined.",
    "insecure_server_url": "OAuth needs HTTPS, for the server and for Sayso, unless they are on this machine.",
    "unsafe_url": "The server names a sign-in address that is private or not HTTPS.",
}


def explain(cause: BaseException, wire: Wire, allow_private: bool, scrubber: Scrubber, masker: Masker) -> ServerError:
    while isinstance(cause, BaseExceptionGroup):
        cause = cause.exceptions[0]
    if isinstance(cause, ServerError):
        return cause
    if wire.private and not allow_private:
        return ServerError(PRIVATE)
    did_not_run = _is_refusal(cause, wire)
    if isinstance(cause, oauth.AuthorizationRequiredError):
        return SignInNeeded(challenge=cause.challenge.params if cause.challenge else {}, did_not_run=did_not_run)
    # Pydantic quotes the two ends of what it could not read, and half of a secret would get past the scrubber.
    detail = re.sub(r" \[type=\w+, input_value=.*", "", f"{type(cause).__name__}: {cause}")
    complaints = scrubber.text(wire.complaints.decode(errors="replace"))
    detail = scrubber.text(detail)
    start, complaints = masker.together([detail[:LONGEST_MASKED], complaints[-LONGEST_MASKED:]])
    # Masks can shorten the text, so what they have not read must not move up into view.
    detail = clip(start + detail[LONGEST_MASKED:], min(len(start), LONGEST_DETAIL))
    detail = f"{detail}\n{complaints[-LONGEST_DETAIL:]}".strip()
    code, data = (cause.code, cause.data) if isinstance(cause, mcp.MCPError) else (None, None)
    wait = wire.wait if wire.status >= 400 else 0
    cannot_renew = isinstance(cause, oauth.OAuthUnavailableError)
    may_pass = wire.status == 429 or wire.unsent or cannot_renew or _is_forgotten(cause, wire)
    return ServerError(_words(cause, wire), detail, did_not_run, code, data, wait, may_pass)


def _is_forgotten(cause: BaseException, wire: Wire) -> bool:
    return wire.forgotten or isinstance(cause, mcp.SessionNotFoundError)


def _oauth_words(error: oauth.OAuthError) -> str:
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return (
            f"{error.issuer} does not let Sayso register itself. The server's owner can register a client there, with "
            f"the redirect address {error.redirect_uri}, and enter its ID in the server's settings."
        )
    if isinstance(error, oauth.OAuthUnavailableError):
        return "The server's sign-in service cannot be reached. Try again in a moment."
    return _BY_REASON.get(
        error.reason, "The OAuth sign-in did not work. If the server takes a token, use that instead."
    )


def _words(cause: BaseException, wire: Wire) -> str:
    if wire.proxy_problem and (wire.unsent or isinstance(cause, oauth.OAuthUnavailableError)):
        return wire.proxy_problem
    if isinstance(cause, oauth.OAuthError):
        return _oauth_words(cause)
    if isinstance(cause, FileNotFoundError | PermissionError | NotADirectoryError):
        return "The server's program could not be started. Check its command and folder in the apply file."
    if wire.too_late:
        return "Sayso was held up for too long just before sending the call."
    if wire.lines > MOST_LINES:
        return f"The server's reply passed the limit of {MOST_LINES:,} lines."
    if wire.too_large:
        return f"The server's reply passed the limit of {LARGEST_REPLY // 10**6} MB."
    if wire.cannot_unpack and wire.status < 300:
        return "The server's reply is compressed in a way that Sayso cannot read. It reads gzip and deflate."
    if wire.unsent or isinstance(cause, network.CANNOT_CONNECT):
        if "CERTIFICATE" in str(cause):
            return "The server's certificate is not trusted."
        return "The server cannot be reached. Check its address, and that it is running."
    # The first is a newer server's answer, and the second the SDK's verdict on a handshake.
    is_newer = isinstance(cause, mcp.MCPError) and cause.code == mcp.types.UNSUPPORTED_PROTOCOL_VERSION
    if is_newer or (isinstance(cause, RuntimeError) and "protocol version" in str(cause)):
        return "The server speaks a version of MCP that Sayso does not."
    if wire.status in (401, 403):
        return f"The server did not accept the credentials ({wire.status}). Check its token and headers."
    if 300 <= wire.status < 400:
        return f"The server redirects to another address ({wire.status}). Enter that address instead."
    if _is_forgotten(cause, wire):
        return "The server has forgotten its session with Sayso, as after a restart. Try again."
    if wire.status in (404, 405):
        return f"No MCP server answers at this address ({wire.status}). Its path often ends in /mcp."
    if wire.status == 429:
        return "The server is over its rate limit (429)."
    if wire.status >= 400:
        return f"The server answered with an error ({wire.status})."
    if wire.html:
        return "This address is a web page, not an MCP server. The server's path often ends in /mcp."
    if wire.lost_message or isinstance(cause, mcp.ConnectionClosedError | httpx2.TransportError):
        if not wire.url and not wire.requests:
            return "The server's program ended before it answered."
        return "The connection dropped before the server answered."
    if isinstance(cause, TimeoutError):
        return "The server did not answer in time."
    sdk_verdicts = (mcp.types.PARSE_ERROR, mcp.types.INVALID_REQUEST)
    if isinstance(cause, mcp.MCPError) and cause.code not in sdk_verdicts:
        return "The server reported an error."
    return "The server's reply is not valid MCP."


def _is_refusal(cause: BaseException, wire: Wire) -> bool:
    if isinstance(cause, oauth.OAuthError) and not wire.requests:
        return True  # there was no token to send it with
    if wire.unsent:
        return True
    if wire.status >= 300:
        return status_is_final(wire.status)
    return type(cause) is mcp.MCPError and error_code_is_final(cause.code)
