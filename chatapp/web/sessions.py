"""The one way in to a session. Whoever has an authenticator is not signed in until they give a code."""

from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from types import SimpleNamespace
from typing import cast

from django.conf import settings
from django.contrib.auth import get_user, login, logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from chatapp.accounts import two_factor
from chatapp.accounts.actions import recheck_account
from chatapp.accounts.backends import SessionStore
from chatapp.accounts.models import SecondFactor, User

PROVEN = "proven_factor"
HALFWAY = "awaits_code"
TIME_FOR_A_CODE = timedelta(minutes=10)
SSO_LIFE = timedelta(hours=12)  # claims are read only at sign-in, so it must come round


def begin(request: HttpRequest, user: User, destination: str = "", *, by_sso: bool = False) -> HttpResponse:
    """For someone who has given their password, or whom the identity provider vouches for."""
    end(request)
    if not two_factor.is_on(user):
        return _enter(request, user, destination, by_sso)
    until = (timezone.now() + TIME_FOR_A_CODE).timestamp()
    request.session[HALFWAY] = [user.pk, user.get_session_auth_hash(), until, destination, by_sso]
    return redirect("sign_in_code")


def awaited(request: HttpRequest) -> User | None:
    """Who still owes a code in this browser."""
    if HALFWAY not in request.session:
        return None
    pk, password_hash, until, *_ = request.session[HALFWAY]
    user = User.objects.active_people().filter(pk=pk).first()
    is_current = user and user.get_session_auth_hash() == password_hash and timezone.now().timestamp() < until
    return user if is_current else None


def complete(request: HttpRequest, factor: SecondFactor) -> HttpResponse:
    *_, destination, by_sso = request.session.pop(HALFWAY)
    response = _enter(request, factor.user, destination, by_sso)
    prove(request, factor)
    return response


def prove(request: HttpRequest, factor: SecondFactor) -> None:
    request.session.cycle_key()  # a copy of the cookie from before gains nothing
    request.session[PROVEN] = factor.pk


def end(request: HttpRequest) -> None:
    user = request.user
    logout(request)
    if isinstance(user, User):
        recheck_account(user)


def user_of(session_key: str) -> User | None:
    """For the socket, which has no request."""
    user = get_user(cast(HttpRequest, SimpleNamespace(session=SessionStore(session_key))))
    return user if isinstance(user, User) else None


def _enter(request: HttpRequest, user: User, destination: str, by_sso: bool) -> HttpResponse:
    login(request, user)
    if by_sso:
        request.session.set_expiry(SSO_LIFE)
    return redirect(own_page(destination))


def own_page(path: str, otherwise: str = "/") -> str:
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else otherwise


def address_of(request: HttpRequest) -> str:
    """The visitor's address, or "" if a proxy hides it. Only what our own proxies appended can be believed."""
    hops = [*filter(None, request.headers.get("X-Forwarded-For", "").split(",")), request.META.get("REMOTE_ADDR", "")]
    try:
        address = ip_address(hops[-1 - settings.PROXIES].strip())
    except (IndexError, ValueError):
        return ""
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))  # one visitor has a whole /64
    return str(address)
