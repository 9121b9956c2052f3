"""A webhook that follows the Standard Webhooks specification."""

import base64
import json
import ssl

import httpx2
from django.core.exceptions import ValidationError
from django.utils import timezone
from standardwebhooks import Webhook

from chatapp.lib.addresses import validate_url
from chatapp.lib.outbound.http import client
from chatapp.notifications.ways import TIMEOUT, Message, Undelivered

SECRET_HELP = "whsec_ followed by 24 to 64 random bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)"


def check(url: str, secret: str) -> None:
    problems = {}
    try:
        validate_url(url)
    except ValidationError as error:
        problems["url"] = error.messages[0]
    if not 24 <= len(_key(secret)) <= 64:
        problems["secret"] = f"A webhook needs a secret: {SECRET_HELP}"
    if problems:
        raise ValidationError(problems)


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        return b""


def send(message: Message, url: str, secret: str) -> None:
    data = {"title": message.title, "text": message.text, "url": message.link, **message.data}
    body = json.dumps({"type": message.event, "timestamp": message.at.isoformat(), "data": data}).encode()
    name, now = f"msg_{message.id}", timezone.now()
    headers = {
        "content-type": "application/json",
        "user-agent": "Sayso",
        "webhook-id": name,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(_key(secret)).sign(name, now, body),
    }
    try:
        # Streamed, so that the answer's body is never read: it could be endless, or quote the address.
        with client(timeout=TIMEOUT) as http, http.stream("POST", url, content=body, headers=headers) as reply:
            status = reply.status_code
    except httpx2.HTTPError as error:
        raise Undelivered(_in_words(error)) from None
    if not httpx2.codes.is_success(status):
        advice = " Redirects are not followed: give the final address." if httpx2.codes.is_redirect(status) else ""
        raise Undelivered(f"The receiver answered with HTTP {status}.{advice}")


def _in_words(error: httpx2.HTTPError) -> str:
    if isinstance(error, httpx2.ProxyError):
        return str(error)
    if isinstance(error, httpx2.TimeoutException):
        return f"The receiver did not answer in {TIMEOUT} seconds."
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLError):
        return f"No secure connection could be made to the receiver: {cause.reason}."
    if isinstance(cause, OSError) and cause.strerror:
        return f"The receiver could not be reached: {cause.strerror}."
    return "The receiver broke off, or did not answer in HTTP."
