"""django-allauth speaks OpenID Connect. It hands over before it would make, link or sign in an account."""

import logging
from functools import partial
from typing import Any, NoReturn, cast
from urllib.parse import quote

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Client
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from requests import RequestException

from chatapp.accounts import identities
from chatapp.accounts.models import User
from chatapp.lib.environment import Oidc
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.origin import origin_of
from chatapp.lib.outbound.sessions import Session
from chatapp.lib.scrub import Scrubber
from chatapp.web import sessions

logger = logging.getLogger(__name__)

# allauth passes these on when the provider is down, or its answers lack a part or are no JSON objects.
_FAULTS = (RequestException, KeyError, ValueError, TypeError, AttributeError)


def configured() -> Oidc:
    if not settings.OIDC:
        raise Http404
    return settings.OIDC


class Client(OAuth2Client):
    consumer_key: str
    consumer_secret: str

    def get_access_token(self, *args: Any, **options: Any) -> Any:
        if self.basic_auth:  # RFC 6749, section 2.3.1, has both form-encoded in this header, and allauth does not.
            self.consumer_key = quote(self.consumer_key, safe="")
            self.consumer_secret = quote(self.consumer_secret, safe="")
        return super().get_access_token(*args, **options)


class Flow(OpenIDConnectOAuth2Adapter):
    client_class = Client

    def get_provider(self) -> "Provider":
        return Provider(self.request)

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return origin_of(request) + reverse("sso_callback")


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = Flow

    def __init__(self, request: HttpRequest) -> None:
        oidc = configured()
        scopes = list(dict.fromkeys(["openid", *oidc.scopes.replace(",", " ").split()]))
        app = SocialApp(
            provider=self.id,
            provider_id=oidc.issuer,  # so the same subject at another issuer is someone else
            client_id=oidc.client_id,
            secret=oidc.client_secret,
            settings={
                "server_url": oidc.issuer,
                "scope": scopes,
                "token_auth_method": oidc.auth_method,
                "oauth_pkce_enabled": True,
            },
        )
        super().__init__(request, app)


class Adapter(DefaultSocialAccountAdapter):
    def get_requests_session(self) -> Session:
        session: Any = Session()
        session.request = partial(session.request, timeout=settings.SOCIALACCOUNT_REQUESTS_TIMEOUT)
        return cast(Session, session)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        try:
            response = _arrive(request, sociallogin.account.extra_data, sociallogin.state)
        except Refused as refusal:
            response = turn_back(request, str(refusal))
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Provider, error: str, exception: Exception | None, extra_context: Any
    ) -> NoReturn:
        if request.GET.get("error") == "access_denied":
            response = turn_back(request, _("The sign-in was cancelled or denied at the identity provider."))
        elif "state" not in extra_context:
            response = turn_back(request, _("That sign-in took too long, or began in another browser. Start it again."))
        else:
            response = failed(request, exception or request.GET.get("error_description") or request.GET.get("error"))
        raise ImmediateHttpResponse(response)


def _arrive(request: HttpRequest, answers: dict[str, Any], state: dict[str, Any]) -> HttpResponse:
    identity = identities.Identity.read(configured(), answers.get("id_token", {}), answers["userinfo"])
    if identity.has_too_many_groups:
        logger.warning("The identity provider sent no groups for %a, who is in too many groups.", identity.username)
    if state["process"] == "login":
        response = sessions.begin(request, identities.sign_in(identity), state.get("next", ""), by_sso=True)
        if identity.has_too_many_groups:
            messages.warning(request, identities.too_many_groups())
        return response
    if not isinstance(user := request.user, User) or user.pk != state["data"]:
        raise Forbidden(_("You were signed out meanwhile. Sign in, and connect it again."))
    identities.connect(user, identity)
    return sessions.begin(request, user, reverse("account"), by_sso=True)


def failed(request: HttpRequest, cause: object) -> HttpResponse:
    words = f"{type(cause).__name__}: {cause}" if isinstance(cause, Exception) else str(cause)
    logger.warning("Single sign-on failed: %a", Scrubber([configured().client_secret]).text(words)[:500])
    return turn_back(request, _("The identity provider could not be used. Try again; the cause is in Sayso's log."))


def turn_back(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("account" if request.user.is_authenticated else "login")


def leave(request: HttpRequest, process: str, **state: object) -> HttpResponse:
    try:
        return cast(HttpResponse, Provider(request).redirect(request, process, **state))
    except _FAULTS as error:
        return failed(request, error)


def come_back(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(Provider(request).get_oauth2_adapter(request))
    try:
        return cast(HttpResponse, view(request))
    except _FAULTS as error:
        return failed(request, error)
