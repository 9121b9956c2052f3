"""Slack's Web API, through slack-sdk. Each function raises Undelivered, in words that hold no token or address."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import aiohttp
from django.conf import settings
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from chatapp.lib.data import as_object
from chatapp.lib.outbound.proxies import SOCKS, UnusableProxy, proxy_for
from chatapp.lib.retry_after import retry_after
from chatapp.lib.tls import trusted
from chatapp.notifications.ways import TIMEOUT, Undelivered
from chatapp.slack.blocks import Content
from chatapp.slack.troubles import BadContent

USUAL_PAUSE, LONGEST_PAUSE = 30, 3600  # seconds, after a rate limit
# These are about one message or its receiver. Anything else may pass, or be repaired by the operator.
_FINAL = {
    *("channel_not_found", "user_not_found", "user_disabled", "cannot_dm_bot", "is_archived"),
    *("message_not_found", "cant_update_message", "edit_window_closed"),
}
_BAD_CONTENT = {"invalid_blocks", "msg_too_long"}


@dataclass(frozen=True)
class Workspace:
    team_id: str
    name: str


def web() -> AsyncWebClient:
    """Without the SDK's own retries, which could post twice and would wait where nobody sees it."""
    assert settings.SLACK
    url, token = settings.SLACK.api_url, settings.SLACK.bot_token
    client = AsyncWebClient(token, base_url=url, timeout=TIMEOUT, ssl=trusted(), retry_handlers=[])
    client.proxy = proxy_url(url)  # Given None, the SDK would read HTTPS_PROXY itself, and ignore NO_PROXY.
    return client


def proxy_url(url: str) -> str | None:
    parts = urlsplit(url)
    try:
        proxy = proxy_for(parts.scheme.replace("ws", "http"), parts.hostname or "", parts.port)
    except UnusableProxy as error:
        raise Undelivered(str(error)) from None
    if proxy and proxy.scheme == SOCKS:
        raise Undelivered("Slack cannot be reached through a SOCKS proxy. Name an HTTP one in HTTPS_PROXY.")
    return proxy.url if proxy else None


async def workspace() -> Workspace:
    with _explained("SAYSO_SLACK_BOT_TOKEN"):
        answer = await web().auth_test()
    return Workspace(answer["team_id"], answer.get("team", ""))


async def socket_url() -> str:
    """It works once."""
    assert settings.SLACK
    with _explained("SAYSO_SLACK_APP_TOKEN"):
        answer = await web().apps_connections_open(app_token=settings.SLACK.app_token)
    return str(answer["url"])


async def post(member_id: str, content: Content) -> tuple[str, str]:
    """Returns the channel and the `ts`, which together name the message."""
    with _explained("a message"):
        answer = await web().chat_postMessage(
            channel=member_id, mrkdwn=False, parse="none", unfurl_links=False, unfurl_media=False, **content
        )
    return answer["channel"], answer["ts"]


async def update(channel: str, ts: str, content: Content) -> None:
    with _explained("an update of a message"):
        await web().chat_update(channel=channel, ts=ts, parse="none", **content)


async def reply(response_url: str, content: Content) -> None:
    """Only whoever clicked or gave the command sees it."""
    client = AsyncWebhookClient(response_url, timeout=TIMEOUT, ssl=trusted(), retry_handlers=[])
    client.proxy = proxy_url(response_url)
    with _explained("a reply"):
        answer = await client.send(response_type="ephemeral", replace_original=False, unfurl_links=False, **content)
    if answer.status_code != 200:
        raise Undelivered(f"Slack refused a reply: HTTP {answer.status_code}.")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        raise _refusal(what, error) from None
    except aiohttp.ClientSSLError:
        raise Undelivered("Slack's certificate is not trusted, or TLS failed.") from None
    except (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError):
        raise Undelivered("Slack could not be reached through the proxy.") from None
    except TimeoutError:
        raise Undelivered(f"Slack did not answer in {TIMEOUT} seconds.") from None
    except (aiohttp.ClientError, OSError):
        raise Undelivered("Slack could not be reached.") from None


def _refusal(what: str, error: SlackApiError) -> Undelivered:
    answer = error.response  # the SDK's, or aiohttp's if the body was not JSON
    status = getattr(answer, "status_code", None) or answer.status
    code = str(as_object(getattr(answer, "data", None)).get("error", ""))
    if status == 429 or code == "ratelimited":
        seconds = min(max(retry_after(answer.headers) or USUAL_PAUSE, 1), LONGEST_PAUSE)
        return Undelivered(f"Slack asked Sayso to wait for {seconds:g} seconds.", retry_after=seconds)
    if not re.fullmatch(r"[a-z0-9_]{1,60}", code):
        code = f"HTTP {status}"
    if code in _BAD_CONTENT:
        return BadContent(f"Slack refused {what}: {code}. That one is not sent again.", is_final=True)
    return Undelivered(f"Slack refused {what}: {code}.", is_final=code in _FINAL)
