"""A client's request for a person's consent, and the two answers to it."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from django.http import QueryDict
from django.utils.translation import gettext as _
from oauth2_provider.models import Application
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import FatalClientError

from chatapp.accounts import tokens
from chatapp.accounts.models import Scope, User
from chatapp.calls.gate import grants
from chatapp.calls.models import Grant
from chatapp.gateway.oauth import audience, clients
from chatapp.gateway.oauth.server import server_at
from chatapp.lib import locks
from chatapp.lib.errors import Refused

LONGEST_STATE = 2000


class BadRequest(Refused):
    """A fault that the client can be told of, at `way_back`."""

    def __init__(self, words: str, way_back: str) -> None:
        super().__init__(words)
        self.way_back = way_back

    @property
    def destination(self) -> str:
        """Anyone can register a client, so the link says where it leads."""
        parts = urlsplit(self.way_back)
        return f"{parts.scheme}://{parts.netloc}"


@dataclass(frozen=True)
class AuthorizationRequest:
    origin: str
    client: Application
    redirect_uri: str
    state: str
    challenge: str
    address: str

    @property
    def label(self) -> str:
        return audience.label_in(self.address)

    @property
    def publisher(self) -> str:
        """The host of its metadata document, which is all that Sayso can vouch for. A registered client has none."""
        return urlsplit(str(self.client.client_id)).netloc

    @property
    def website(self) -> str:
        """The host that gets the code, or "" for a program on the person's own computer."""
        parts = urlsplit(self.redirect_uri)
        return parts.netloc if parts.scheme == "https" and parts.hostname not in clients.LOOPBACK else ""

    def refusal(self, error: str) -> str:
        """Where to send the browser."""
        state = {"state": self.state} if self.state else {}
        return str(add_params_to_uri(self.redirect_uri, {"error": error, **state, "iss": self.origin}.items()))


def read(query: QueryDict, origin: str, user: User) -> AuthorizationRequest:
    """Raises Refused. Whatever scope is asked for, the one scope is given, as RFC 6749 allows."""
    given = {name: values[-1] for name, values in query.lists()}
    if any(len(set(values)) > 1 or not values[0].isprintable() for _name, values in query.lists()):
        raise Refused(_("The request has two values for a parameter, or one with a control character."))
    if len(given.get("state", "")) > LONGEST_STATE:
        raise Refused(_("The request's state is longer than %(longest)s characters.") % {"longest": LONGEST_STATE})
    client = clients.find(given.get("client_id", ""), user)
    redirect_uri = given.get("redirect_uri") or client.redirect_uris  # which, as one address, is the default
    if not clients.is_safe_redirect(redirect_uri) or not client.redirect_uri_allowed(redirect_uri):
        raise Refused(_("The request's redirect_uri is not one that this client registered."))

    address = audience.canonical(given.get("resource") or origin, origin)
    asking = AuthorizationRequest(
        origin, client, redirect_uri, given.get("state", ""), given.get("code_challenge", ""), address or ""
    )
    if given.get("response_type") != "code":
        raise BadRequest(_("The request's response_type must be “code”."), asking.refusal("unsupported_response_type"))
    if given.get("code_challenge_method") != "S256" or not re.fullmatch(r"[A-Za-z0-9_-]{43}", asking.challenge):
        raise BadRequest(_("The client must use PKCE with the method S256."), asking.refusal("invalid_request"))
    if not address:
        words = _("The client asks for another address than this Sayso's. Give it %(address)s.")
        raise BadRequest(words % {"address": f"{origin}/mcp"}, asking.refusal("invalid_target"))
    return asking


@locks.policy()
def allow(asking: AuthorizationRequest, user: User, name: str) -> str:
    """Returns where to send the browser, with the code."""
    # Every copy of a client can have the same id, so this may be another program than the one that was trusted.
    if agent := tokens.consent_of(user.pk, asking.client.client_id):
        for grant in Grant.objects.filter(agent=agent):
            grants.revoke(grant, user)
    tokens.give_consent(user, asking.client.client_id, name, asking.address)
    query = {
        "response_type": "code",
        "client_id": asking.client.client_id,
        "redirect_uri": asking.redirect_uri,
        "state": asking.state,
        "code_challenge": asking.challenge,
        "code_challenge_method": "S256",
    }
    try:
        headers, *_rest = server_at(asking.origin).create_authorization_response(
            f"{asking.origin}?{urlencode(query)}",
            scopes=[Scope.TOOLS.value],
            credentials={"user": user, "resource": [asking.address]},
        )
    except FatalClientError as error:
        raise Refused(error.description) from None
    return str(add_params_to_uri(headers["Location"], [("iss", asking.origin)]))
