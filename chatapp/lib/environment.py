"""Reading the variables that name the database, Redis, the mail server, Slack and single sign-on.

No message quotes a URL, since it may hold a password.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from email.utils import parseaddr
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

MOST_CONNECTIONS = 20  # for each process
WAIT_SECONDS = 30  # for one of them

_OIDC = "SAYSO_OIDC_"
_OIDC_REQUIRED = ("issuer", "client_id", "client_secret")
_AUTH_METHODS = ("client_secret_basic", "client_secret_post")


def database_settings(url: str, file: Path) -> dict[str, Any]:
    if not url:
        options = {
            # IMMEDIATE runs transactions one at a time, so what an action has read stays true until it commits.
            "transaction_mode": "IMMEDIATE",
            # FULL keeps a call's claim through a power cut; without the claim the call would be sent again.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "timeout": 30,
        }
        return {"ENGINE": "chatapp.lib.sqlite", "NAME": file, "OPTIONS": options}
    try:
        parsed = dj_database_url.parse(url)
    except ValueError:
        parsed = {}
    if parsed.get("ENGINE") != "django.db.backends.postgresql" or not parsed.get("NAME"):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://user:password@host/database, with any special characters of the "
            "password percent-encoded."
        )
    # A connection that is asked for while the server restarts waits for it. The pool's own pauses would double each
    # time, so it is told to give up after one, and then to begin again.
    pool: dict[str, Any] = {"min_size": 1, "max_size": MOST_CONNECTIONS, "timeout": WAIT_SECONDS}
    pool |= {"reconnect_timeout": 1, "reconnect_failed": _try_again}
    options = {"connect_timeout": 10, **parsed.get("OPTIONS", {}), "pool": pool}
    return {**parsed, "ENGINE": "chatapp.lib.postgresql", "OPTIONS": options, "DISABLE_SERVER_SIDE_CURSORS": True}


def _try_again(pool: Any) -> None:
    """Left alone, a pool that has given up does nothing for those who wait, until someone else asks."""
    from psycopg_pool import PoolClosed, PoolTimeout

    if pool.get_stats()["requests_waiting"]:
        with suppress(PoolClosed, PoolTimeout):
            pool.putconn(pool.getconn(timeout=0.5))


def check_redis_url(url: str) -> None:
    """A raw / ? or # in the password would make a part of it the port, or the host."""
    with suppress(ValueError):
        parts = urlsplit(url)
        has_host = parts.hostname and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
        if url.startswith("unix://") or (url.startswith(("redis://", "rediss://")) and has_host):
            return
    raise ImproperlyConfigured(
        "REDIS_URL must look like redis://host:6379, with any special characters of the password percent-encoded."
    )


def mail_settings(url: str, sender: str) -> dict[str, Any]:
    """Without a URL there is no host, and Sayso sends no mail."""
    server = {"EMAIL_HOST": "", "EMAIL_HOST_USER": "", "EMAIL_HOST_PASSWORD": ""}
    if url:
        server = _read_mail_url(url)
    if url and not (sender.isprintable() and re.fullmatch(r"[^@\s]+@[\w-]+(\.[\w-]+)*", parseaddr(sender)[1])):
        raise ImproperlyConfigured("With SAYSO_EMAIL_URL, set SAYSO_EMAIL_FROM, such as: Sayso <sayso@example.com>")
    return {"EMAIL_BACKEND": "chatapp.lib.outbound.smtp.EmailBackend", "DEFAULT_FROM_EMAIL": sender, **server}


def _read_mail_url(url: str) -> dict[str, Any]:
    with suppress(ValueError):
        parts = urlsplit(url)
        # If a misspelt option were ignored, the password would be sent in the clear.
        is_known = parts.scheme in ("smtp", "submission") and parts.query in ("", "ssl=true", "tls=true")
        if is_known and parts.hostname and parts.path in ("", "/") and not parts.fragment:
            is_submission = parts.scheme == "submission"
            return {
                "EMAIL_HOST": parts.hostname,
                "EMAIL_PORT": parts.port or (587 if is_submission else 25),
                "EMAIL_HOST_USER": unquote(parts.username or ""),
                "EMAIL_HOST_PASSWORD": unquote(parts.password or ""),
                "EMAIL_USE_SSL": parts.query == "ssl=true",
                "EMAIL_USE_TLS": parts.query == "tls=true" or (is_submission and not parts.query),
            }
    raise ImproperlyConfigured(
        "SAYSO_EMAIL_URL must look like submission://USER:PASSWORD@HOST (STARTTLS), "
        "smtp://USER:PASSWORD@HOST:465?ssl=true (TLS) or smtp://HOST:25 (no encryption). "
        "Percent-encode any of / ? # % in the password."
    )


@dataclass(frozen=True)
class Slack:
    bot_token: str = field(repr=False)
    app_token: str = field(repr=False)
    api_url: str


def slack_settings(bot_token: str, app_token: str, api_url: str) -> Slack | None:
    # Docker's --env-file keeps the quotes.
    bot_token, app_token, api_url = (value.strip().strip("\"'") for value in (bot_token, app_token, api_url))
    if not bot_token and not app_token:
        return None
    if not re.fullmatch(r"xoxb-[!-~]+", bot_token):
        raise ImproperlyConfigured("For Slack, SAYSO_SLACK_BOT_TOKEN must be the bot token, which starts with xoxb-.")
    if not re.fullmatch(r"xapp-[!-~]+", app_token):
        raise ImproperlyConfigured(
            "For Slack, SAYSO_SLACK_APP_TOKEN must be an app-level token, which starts with xapp-."
        )
    # The tokens go with each request, so only this machine is reached without TLS.
    if not re.fullmatch(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:[0-9]{1,5})?(/[\w./-]*)?", api_url):
        raise ImproperlyConfigured("SAYSO_SLACK_API_URL must be an https address, such as https://slack-gov.com/api/.")
    if not find_spec("slack_sdk"):
        raise ImproperlyConfigured(
            "Slack is set up, but slack-sdk is missing. Install it with pip install '.[slack]' in Sayso's folder, "
            "or unset SAYSO_SLACK_BOT_TOKEN and SAYSO_SLACK_APP_TOKEN."
        )
    path = "/" if urlsplit(api_url).path.strip("/") else "/api/"
    return Slack(bot_token, app_token, api_url.rstrip("/") + path)


@dataclass(frozen=True)
class Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    auth_method: str = _AUTH_METHODS[0]  # the standard's default; a provider's list does not say which is this client's
    name: str = "single sign-on"
    scopes: str = "openid profile email"
    groups_claim: str = "groups"
    groups: tuple[tuple[str, str], ...] = ()  # a value of the claim, and a group here
    manager_claim: str = ""  # without it, sign-on leaves managers alone
    admin_group: str = ""
    required_group: str = ""
    domains: tuple[str, ...] = ()  # of the verified addresses that get an account; "*" is everyone at the provider

    @property
    def uses_groups(self) -> bool:
        return bool(self.groups or self.admin_group or self.required_group)


def oidc_settings(environ: Mapping[str, str]) -> Oidc | None:
    given = {
        name.removeprefix(_OIDC).lower(): value.strip()
        for name, value in environ.items()
        if name.startswith(_OIDC) and value.strip()
    }
    if not given:
        return None
    names = [each.name for each in fields(Oidc)]
    # A misspelt SAYSO_OIDC_REQUIRED_GROUP would let in those whom it is to keep out.
    if unknown := given.keys() - names:
        known = ", ".join(names).upper()
        raise ImproperlyConfigured(f"{_OIDC}{min(unknown).upper()} is not a setting. After {_OIDC} comes: {known}.")
    if missing := [f"{_OIDC}{name.upper()}" for name in _OIDC_REQUIRED if name not in given]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    if given.get("auth_method", Oidc.auth_method) not in _AUTH_METHODS:
        raise ImproperlyConfigured(f"{_OIDC}AUTH_METHOD must be {' or '.join(_AUTH_METHODS)}.")
    given["issuer"] = _read_issuer(given["issuer"])
    groups = _read_groups(given.pop("groups", ""))
    domains = _read_domains(given.pop("domains", ""))
    return Oidc(**given, groups=groups, domains=domains)


def _read_domains(text: str) -> tuple[str, ...]:
    domains = tuple(each.removeprefix("@") for each in text.lower().replace(",", " ").split())
    if domains != ("*",) and not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", each) for each in domains):
        raise ImproperlyConfigured(
            f"{_OIDC}DOMAINS must look like example.com,example.org, or be * for everyone at the provider."
        )
    return domains


def _read_issuer(url: str) -> str:
    url = url.removesuffix("/.well-known/openid-configuration").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        # TLS is what vouches for the ID token.
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost"))
        if is_safe and parts.hostname and not parts.query and len(url) <= 200:
            return url
    raise ImproperlyConfigured(f"{_OIDC}ISSUER must be an https address, such as https://id.example.com/realms/main.")


def _read_groups(text: str) -> tuple[tuple[str, str], ...]:
    with suppress(ValueError, AttributeError):
        if text.startswith("{"):
            pairs = list(json.loads(text).items())
        else:
            entries = [entry.split("=") for entry in text.split(",") if entry.strip()]
            pairs = [entry * 2 if len(entry) == 1 else entry for entry in entries]
        groups = tuple((theirs.strip(), " ".join(ours.split())) for theirs, ours in pairs)
        if all(theirs and 0 < len(ours) <= 150 for theirs, ours in groups):
            return groups
    raise ImproperlyConfigured(
        f'{_OIDC}GROUPS must look like finance-team=Finance,Support or {{"cn=finance,dc=example": "Finance"}}.'
    )
