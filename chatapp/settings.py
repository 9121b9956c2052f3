import json
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import django_stubs_ext
import platformdirs
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured
from environs import Env, EnvError, validate

from chatapp.lib.environment import check_redis_url, database_settings, mail_settings, oidc_settings, slack_settings
from chatapp.lib.keys import load_keys, new_keys, read_keys

django_stubs_ext.monkeypatch()

# Only the command turns the demo on. No variable can put its account switcher on a real server.
DEMO = sys.argv[1:2] == ["demo"]
DOCTOR = sys.argv[1:2] == ["doctor"]

for _name, _value in list(os.environ.items()):
    if _name.startswith("SAYSO_") and not _value.strip():
        del os.environ[_name]  # `NAME=` in a file of variables leaves it unset

env = Env()
try:
    DATA_DIR = Path(env.str("SAYSO_DATA_DIR", "") or platformdirs.user_data_path("sayso")).expanduser().resolve()
    PUBLIC_URL = "" if DEMO else env.str("SAYSO_URL", "").strip().rstrip("/").lower()
    DATABASE_URL = "" if DEMO else env.str("DATABASE_URL", "").strip()
    REDIS_URL = "" if DEMO else env.str("REDIS_URL", "").strip()
    FILE_STORAGE = None if DEMO else env.json("SAYSO_FILE_STORAGE", None)
    DEBUG = env.bool("SAYSO_DEBUG", False)
    MAX_CALLS_PER_TURN = env.int("SAYSO_MAX_CALLS_PER_TURN", 40, validate=validate.Range(min=1))
    CALL_TIMEOUT = env.float("SAYSO_CALL_TIMEOUT", 300, validate=validate.Range(min=0.1))
    MODEL_TIMEOUT = env.float("SAYSO_MODEL_TIMEOUT", 300, validate=validate.Range(min=0.1))
    CURRENCY = env.str("SAYSO_CURRENCY", "").strip() or "$"
    LOCAL_MODELS_HOST = env.str("SAYSO_LOCAL_MODELS_HOST", "127.0.0.1").strip().lower()
    MODEL_TITLES = env.bool("SAYSO_MODEL_TITLES", True)
    # One language for the site: the socket and jobs have no request to take a person's from.
    LANGUAGE_CODE = env.str("SAYSO_LANGUAGE", "").strip().lower().replace("_", "-") or "en"
    OAUTH_CLIENT_DOCUMENT = env.bool("SAYSO_OAUTH_CLIENT_DOCUMENT", True)
    MESSAGES_PER_MINUTE = env.int("SAYSO_MESSAGES_PER_MINUTE", 300, validate=validate.Range(min=1))
    AGENT_CALLS_PER_MINUTE = env.int("SAYSO_AGENT_CALLS_PER_MINUTE", 1200, validate=validate.Range(min=1))
    AGENT_OAUTH = env.bool("SAYSO_AGENT_OAUTH", True)
    UPLOADS_PER_HOUR = env.int("SAYSO_UPLOADS_PER_HOUR", 500, validate=validate.Range(min=1))
    FILES_QUOTA_MB = env.int("SAYSO_FILES_QUOTA_MB", 10_000, validate=validate.Range(min=1))
    LOG_FORMAT = env.str("SAYSO_LOG_FORMAT", "").strip().lower() or "plain"
    ACCESS_LOG = env.bool("SAYSO_ACCESS_LOG", LOG_FORMAT == "json")
    METRICS_TOKEN = env.str("SAYSO_METRICS_TOKEN", "").strip()
    RETENTION_DAYS = env.int("SAYSO_RETENTION_DAYS", 0, validate=validate.Range(min=0, max=36500))
    # Sayso does not speak TLS, so an https address means a proxy.
    PROXIES = env.int("SAYSO_PROXIES", int(PUBLIC_URL.startswith("https:")), validate=validate.Range(min=0))
except EnvError as error:
    raise ImproperlyConfigured(error) from None

if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", LANGUAGE_CODE):
    raise ImproperlyConfigured(f"SAYSO_LANGUAGE must look like de or pt-br, not {LANGUAGE_CODE!r}.")

if not re.fullmatch(r"[\w.-]+|\[[0-9a-f:.]+\]", LOCAL_MODELS_HOST):
    raise ImproperlyConfigured("SAYSO_LOCAL_MODELS_HOST must be a host name or an address, with no scheme or port.")

if LOG_FORMAT not in ("plain", "json"):
    raise ImproperlyConfigured(f"SAYSO_LOG_FORMAT must be plain or json, not {LOG_FORMAT!r}.")
if METRICS_TOKEN and not re.fullmatch(r"[!-~]{16,}", METRICS_TOKEN):
    raise ImproperlyConfigured("SAYSO_METRICS_TOKEN must be at least 16 ASCII characters, without spaces.")

SEVERAL_MACHINES = bool(REDIS_URL)
if SEVERAL_MACHINES:
    check_redis_url(REDIS_URL)
    if not DATABASE_URL:
        raise ImproperlyConfigured("REDIS_URL needs DATABASE_URL beside it.")

SERVED_URL = "http://127.0.0.1:8000"  # for links in notices when there is no SAYSO_URL; `serve` and `demo` set it
globals().update(mail_settings(env.str("SAYSO_EMAIL_URL", "").strip(), env.str("SAYSO_EMAIL_FROM", "").strip()))
SLACK_API_URL = env.str("SAYSO_SLACK_API_URL", "https://slack.com/api/")
_slack_tokens = env.str("SAYSO_SLACK_BOT_TOKEN", ""), env.str("SAYSO_SLACK_APP_TOKEN", "")
SLACK = None if DEMO else slack_settings(*_slack_tokens, SLACK_API_URL)

if DEMO:
    DATA_DIR /= "demo"
# It has a name of its own because, on macOS and Windows, the state folder of "sayso" is its data folder.
STATE_DIR = platformdirs.user_state_path("sayso-state").resolve()
MODEL_CACHE_DIR = platformdirs.user_cache_path("sayso") / "models"
DATABASE_FILE = DATA_DIR / "sayso.sqlite3"
KEYS_FILE = DATA_DIR / "keys.json"
try:
    # The doctor makes no file, and has the rest to check when this one is at fault.
    _keys = read_keys(KEYS_FILE) if DOCTOR else load_keys(KEYS_FILE, required=DATABASE_FILE.exists())
except ImproperlyConfigured:
    if not DOCTOR:
        raise
    _keys = new_keys()
SECRET_KEY, ENCRYPTION_KEYS, DIGEST_KEY = _keys.signing, _keys.encryption, _keys.audit

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    if not (_public := re.fullmatch(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", PUBLIC_URL)):
        raise ImproperlyConfigured(f"SAYSO_URL must look like https://sayso.example.com, not {PUBLIC_URL!r}.")
    ALLOWED_HOSTS.append(_public[2])
    # Browsers leave the usual port out of an Origin header.
    PUBLIC_URL = PUBLIC_URL.removesuffix(":443" if _public[1] == "https" else ":80")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER, SECURE_HSTS_SECONDS = ("HTTP_X_FORWARDED_PROTO", "https"), 365 * 24 * 3600
# Redirecting to HTTPS is the proxy's work, and the domain's other names are not ours to make promises for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W008", "security.W021"]
SILENCED_SYSTEM_CHECKS.append("oauth2_provider.W008")  # An agent's redirect may use http, but only on loopback.
# Cookies ignore ports, so the demo needs names of its own to run beside a real server.
SESSION_COOKIE_NAME = "sayso_demo_session" if DEMO else "sayso_session"
CSRF_COOKIE_NAME = "sayso_demo_csrf" if DEMO else "sayso_csrf"
CSRF_FAILURE_VIEW = "chatapp.web.views.errors.stale_form"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        **{f"{kind}-src": [SELF] for kind in ("script", "style", "img", "media", "font", "connect")},
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

INSTALLED_APPS = [
    "chatapp",
    "chatapp.accounts",
    "chatapp.calls",
    "chatapp.audit",
    "chatapp.chats",
    "chatapp.demo",
    "chatapp.engine",
    "chatapp.files",
    "chatapp.gateway",
    "chatapp.chats.history",
    "chatapp.hold",
    "chatapp.notifications",
    "chatapp.operations",
    "chatapp.policy",
    "chatapp.providers",
    "chatapp.servers",
    "chatapp.slack",
    "chatapp.chats.traces",
    "chatapp.usage",
    "chatapp.web",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "django.contrib.admin.apps.SimpleAdminConfig",  # `urls` finds its pages, so that commands need not import them
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "oauth2_provider",
]
if SEVERAL_MACHINES:
    INSTALLED_APPS.append("procrastinate.contrib.django")

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "chatapp.web.middleware.PageMiddleware",
    "chatapp.web.middleware.AuditorMiddleware",
    "chatapp.web.resent_forms.ResentFormMiddleware",  # a repeat may come with a session that its first sending ended
    "chatapp.web.middleware.SignInMiddleware",
]
if ACCESS_LOG:
    MIDDLEWARE.insert(MIDDLEWARE.index("csp.middleware.CSPMiddleware"), "chatapp.web.middleware.AccessLogMiddleware")

ROOT_URLCONF = "chatapp.urls"
ASGI_APPLICATION = "chatapp.asgi.application"

# A wheel holds templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "chatapp.web.templatetags.lookups",
                "chatapp.web.templatetags.sayso",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
SERVESTATIC_USE_FINDERS = True

# No MEDIA_URL: every file goes through a view that checks who asks.
MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": FILE_STORAGE or {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700

DATABASES: dict[str, dict[str, Any]] = {"default": database_settings(DATABASE_URL, DATABASE_FILE)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["chatapp.accounts.backends.PasswordBackend"]
SESSION_ENGINE = "chatapp.accounts.backends"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "new_chat"
PASSWORD_RESET_TIMEOUT = 3600
OIDC = None if DEMO else oidc_settings(os.environ)
SOCIALACCOUNT_ADAPTER = "chatapp.web.oidc.Adapter"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 15
# For agents. `chatapp.gateway.oauth` has the rest, and mounts none of the toolkit's views.
OAUTH2_PROVIDER: dict[str, Any] = {
    "SCOPES": {"tools": "Call tools through the gateway"},
    "AUTHORIZATION_CODE_EXPIRE_SECONDS": 300,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

TIME_ZONE = "UTC"
LOCALE_PATHS = [DATA_DIR / "locale"]

# What the log and the doctor must never show.
SECRETS = [
    *(_keys.signing, *_keys.encryption, _keys.audit, _keys.receipts, METRICS_TOKEN),
    *(env.str("OPENAI_API_KEY", "").strip(), OIDC.client_secret if OIDC else "", globals()["EMAIL_HOST_PASSWORD"]),
    *([SLACK.bot_token, SLACK.app_token] if SLACK else []),
    *map(unquote, re.findall(r"://[^\s:/]*:(\S+)@", f"{DATABASE_URL} {REDIS_URL}")),
    *re.findall(r'(?i)(?:key|secret|token|password|_string)": "([^"]+)', json.dumps(FILE_STORAGE)),
]
logging.captureWarnings(LOG_FORMAT == "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"chosen": {"()": f"chatapp.lib.logs.{LOG_FORMAT.title()}", "secrets": SECRETS}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "chosen"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "chatapp": {"level": "INFO"},
        "django": {"handlers": [], "level": "ERROR"},
        # Its traceback advises a setting that Sayso does not offer. The error view logs a line in its place.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        # The SDK logs raw server traffic, which can hold secrets. We report its failures ourselves, scrubbed.
        "mcp": {"level": "CRITICAL"},
        "client": {"level": "CRITICAL"},
        "slack_sdk": {"level": "CRITICAL"},
        # These quote a channel's URL. Apprise's warnings are still made, since a delivery's error is read from them.
        "apprise": {"level": "WARNING", "handlers": ["nowhere"], "propagate": False},
        "procrastinate": {"level": "ERROR"},
        "psycopg": {"level": "ERROR"},
        "urllib3": {"level": "CRITICAL"},
    },
}
