"""What people do on the account pages, with a Django test client."""

import base64
import hmac
import html
import re

from django.test import Client
from django.utils import timezone

from tests.people import PASSWORD, Person


def code_for(key, at=None):
    """RFC 6238, written out, so that the product's library is not its own witness."""
    step = int(at or timezone.now().timestamp()) // 30
    mac = hmac.digest(base64.b32decode(key.replace(" ", "")), step.to_bytes(8, "big"), "sha1")
    return f"{(int.from_bytes(mac[mac[-1] & 15 :][:4], 'big') & 0x7FFFFFFF) % 10**6:06}"


def shown(reply, element="secret"):
    if reply.status_code == 302:
        reply = reply.client.get(reply.url)
    return html.unescape(re.search(f'id="{element}">([^<]*)', reply.text)[1])


def sign_in(username, password=PASSWORD, **extra):
    client = Client()
    return client, client.post("/accounts/login/", {"username": username, "password": password}, **extra)


def who(client):
    reply = client.get("/accounts/")
    return reply.context["user"] if reply.status_code == 200 else None


def enrol(client):
    """Returns the authenticator's key and the recovery codes."""
    key = shown(client.get("/accounts/two-factor/"), "key")
    return key, shown(client.post("/accounts/two-factor/", {"code": code_for(key), "password": PASSWORD})).split()


def new_token(client, *scopes, name="Bot", life=0):
    """The API, as the bearer of a token from the account page."""
    secret = shown(client.post("/accounts/tokens/new/", {"name": name, "scopes": scopes, "life": life}))

    def request(method, path, body):
        send = getattr(Client(headers={"Authorization": f"Bearer {secret}"}), method.lower())
        return (
            send(f"/api/v1/{path}", body, content_type="application/json")
            if body is not None
            else send(f"/api/v1/{path}")
        )

    return Person(request, None)
