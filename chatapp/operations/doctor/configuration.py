"""The settings, and the services that they name."""

import smtplib
import ssl
from collections.abc import Iterator
from urllib.request import getproxies

import requests
from django.conf import settings
from django.core import checks
from django.core.mail import get_connection

from chatapp.lib.data import as_object
from chatapp.lib.outbound.proxies import UnusableProxy, read_proxy
from chatapp.lib.outbound.sessions import Session
from chatapp.lib.tls import add_named
from chatapp.operations.doctor import SECONDS, Finding, fault, note, ok

_FOR_WANT_OF_HTTPS = ("security.W004", "security.W012", "security.W016")  # `address` speaks of these


def address() -> Iterator[Finding]:
    url, fix = settings.PUBLIC_URL, "Put a proxy with TLS in front, and set SAYSO_URL to its https address."
    if not url:
        yield note("SAYSO_URL is not set, so links in notices work only on this machine.", fix)
    elif url.startswith("http:"):
        yield note(f"{url} has no TLS, so passwords and cookies travel in the clear.", fix)
    else:
        yield ok(f"The public address is {url}.")


def django_checks() -> Iterator[Finding]:
    found = checks.run_checks(include_deployment_checks=True)
    problems = [each for each in found if not each.is_silenced() and each.id not in _FOR_WANT_OF_HTTPS]
    for each in problems:
        fix = "Unset SAYSO_DEBUG." if each.id == "security.W018" else each.hint or "See `sayso check --deploy`."
        yield fault(f"{each.msg} ({each.id})", fix)
    if not problems:
        yield ok("`check --deploy` passes" + ("." if settings.SESSION_COOKIE_SECURE else ", except for TLS."))


def network() -> Iterator[Finding]:
    variables = getproxies()
    for kind in ("http", "https", "all"):
        if variables.get(kind, "").strip():
            try:
                yield ok(f"{kind.upper()}_PROXY names the proxy at {read_proxy(kind, variables[kind])}.")
            except UnusableProxy as error:
                yield fault(str(error), "Correct it. Until then, nothing that needs this proxy is sent.")
    for problem in add_named(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)):
        yield fault(problem, "Name the file of your CA's certificate, in PEM or DER.")


def mail() -> Iterator[Finding]:
    if not settings.EMAIL_HOST:
        yield note("SAYSO_EMAIL_URL is not set, so no notices or password resets go out by email.")
        return
    where = f"{settings.EMAIL_HOST}, port {settings.EMAIL_PORT}"
    try:
        with get_connection(timeout=SECONDS):
            pass
    except smtplib.SMTPAuthenticationError as error:
        yield fault(
            f"{where} refused the sign-in ({error.smtp_code}).", "Correct the user and password in SAYSO_EMAIL_URL."
        )
    except OSError as error:
        yield fault(f"{where} cannot be used: {error}", "Check the host, port and kind of TLS in SAYSO_EMAIL_URL.")
    else:
        yield ok(f"{where} answers. No mail was sent.")


def sign_on() -> Iterator[Finding]:
    if not settings.OIDC:
        return
    issuer = settings.OIDC.issuer
    try:
        with Session() as session:
            reply = session.get(f"{issuer}/.well-known/openid-configuration", timeout=SECONDS)
        reply.raise_for_status()
        document = as_object(reply.json())
    except requests.RequestException as error:
        yield fault(f"{issuer} gives no OpenID configuration: {error}", "Check SAYSO_OIDC_ISSUER, and that it is up.")
        return
    if not {"issuer", "authorization_endpoint", "token_endpoint"} <= document.keys():
        yield fault(f"The OpenID configuration of {issuer} is incomplete.", "Check SAYSO_OIDC_ISSUER.")
    else:
        yield ok(f"{issuer} answers. Only a sign-in can test the client's secret.")
