"""An OAuth client, written out, so that the product's library is not its own witness."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

ORIGIN = "http://testserver"
CALLBACK = "http://localhost:4321/callback"
VERIFIER = secrets.token_urlsafe(40)
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def register(**metadata):
    metadata = {"client_name": "Editor", "redirect_uris": [CALLBACK], **metadata}
    return Client(enforce_csrf_checks=True).post("/oauth/register", metadata, content_type="application/json")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def way_back(reply):
    return reply["Refresh"].removeprefix("0; url=")


class App:
    def __init__(self, client_id=None, redirect_uri=CALLBACK):
        self.id = client_id or register(redirect_uris=[redirect_uri]).json()["client_id"]
        self.redirect_uri = redirect_uri

    def link(self, **changes):
        query = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": self.redirect_uri,
            "state": "a b&c",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            **changes,
        }
        return "/oauth/authorize?" + urlencode({name: value for name, value in query.items() if value is not None})

    def code(self, browser, name="Laptop", **changes):
        return query_of(way_back(browser.post(self.link(**changes), {"name": name})))["code"]

    def post(self, path, headers=None, **form):
        body, kind = urlencode({"client_id": self.id, **form}), "application/x-www-form-urlencoded"
        return Client(enforce_csrf_checks=True).post(path, body, content_type=kind, headers=headers)

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": VERIFIER, "redirect_uri": self.redirect_uri, **changes}
        return self.post("/oauth/token", grant_type="authorization_code", **form).json()

    def connect(self, browser, **changes):
        return self.exchange(self.code(browser, **changes))

    def refresh(self, pair, **more):
        return self.post("/oauth/token", grant_type="refresh_token", refresh_token=pair["refresh_token"], **more).json()
