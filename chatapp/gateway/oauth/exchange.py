"""What a client asks for without a person: secrets for a code or a refresh token, and their revocation."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

from oauthlib.oauth2 import InvalidClientError, InvalidRequestError, OAuth2Error

from chatapp.accounts.models import hash_of
from chatapp.gateway.oauth.server import server_at
from chatapp.lib import locks
from chatapp.lib.data import Data

# oauthlib makes an attribute of every parameter, so it gets no others. There is one scope, whichever is asked for.
_FOR_TOKENS = ("grant_type", "client_id", "code", "code_verifier", "redirect_uri", "refresh_token", "resource")
_FOR_REVOKING = ("client_id", "token", "token_type_hint")


def issue(origin: str, form: Mapping[str, str], authorization: str) -> tuple[int, Data]:
    """The status and the body of the answer."""
    given = {name: form[name] for name in _FOR_TOKENS if form.get(name)}
    if "code" in given:
        given["code"] = hash_of(given["code"])
    try:
        if given.get("grant_type") not in ("authorization_code", "refresh_token"):
            description = "Send a form whose grant_type is authorization_code or refresh_token."
            return 400, {"error": "unsupported_grant_type", "error_description": description}
        with locks.transaction():  # Revoking the agent waits for it, and so finds the new secrets.
            locks.counters("exchange", *(hash_of(given[name]) for name in ("code", "refresh_token") if name in given))
            _, body, status = server_at(origin).create_token_response(origin, "POST", *_request(given, authorization))
    except OAuth2Error as error:
        body, status = error.json, error.status_code
    return status, json.loads(body)


def revoke(origin: str, form: Mapping[str, str], authorization: str) -> tuple[int, Data]:
    """It ends that sign-in (RFC 7009). The consent stays, as the client may run on other machines too."""
    given = {name: form[name] for name in _FOR_REVOKING if form.get(name)}
    try:
        with locks.transaction():
            locks.counters("exchange", hash_of(given.get("token", "")))
            request = _request(given, authorization)
            _, body, status = server_at(origin).create_revocation_response(origin, "POST", *request)
    except OAuth2Error as error:
        body, status = error.json, error.status_code
    return status, json.loads(body or "{}")


def _request(given: dict[str, str], authorization: str) -> tuple[str, dict[str, str]]:
    """Some clients send their id as Basic credentials with an empty password."""
    if not all(value.isprintable() for value in given.values()):
        raise InvalidRequestError(description="A parameter holds a control character.")
    if not authorization.isascii():
        raise InvalidClientError(description="The Authorization header is not ASCII.")
    headers = {"Content-Type": "application/x-www-form-urlencoded", "HTTP_AUTHORIZATION": authorization}
    return urlencode(given), headers
