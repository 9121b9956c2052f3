"""A ledger behind OAuth, and its authorization server. Refresh tokens rotate, and reusing one ends all grants."""

import hashlib
import json
import secrets
import time
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse

from tests.fakes.ledger import Ledger


@dataclass
class Grant:
    who: str
    scopes: set
    access: str = ""
    refresh: str = ""
    expires_at: float = 0


class GuardedLedger(Ledger):
    def __init__(self, *, lifetime=3600, registers=True, **options):
        super().__init__(**options)
        self.lifetime, self.registers = lifetime, registers
        self.clients = {}  # id to secret
        self.scope_of = {}  # tools that need more than `read`
        self.issuer = None  # to name another authorization server than itself
        self.grants, self.callers, self.issued, self.refreshes = [], [], [], 0
        self._codes = {}

    def expire(self):
        for grant in self.grants:
            grant.expires_at = 0

    def revoke(self):
        self.grants.clear()

    def _screen(self, request, body):
        query, form = dict(request.query_params), dict(parse_qsl(body.decode()))
        match request.url.path:
            case "/.well-known/oauth-protected-resource/mcp":
                return JSONResponse({"resource": self.url, "authorization_servers": [self.issuer or self.origin]})
            case "/.well-known/oauth-authorization-server":
                return JSONResponse(self._metadata())
            case "/register":
                self.clients[client := secrets.token_hex(8)] = None
                return JSONResponse({**json.loads(body), "client_id": client}, 201)
            case "/authorize":
                return self._authorize(query, request.url.query)
            case "/token":
                return self._token(form)
            case "/revoke":
                self.grants = [each for each in self.grants if form["token"] not in (each.access, each.refresh)]
                return JSONResponse({})
        return self._guard(request, json.loads(body or "{}")) or super()._screen(request, body)

    def _metadata(self):
        paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        paths |= {"registration": "register"} if self.registers else {}
        return {
            "issuer": self.origin,
            **{f"{name}_endpoint": f"{self.origin}/{path}" for name, path in paths.items()},
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none"] if self.registers else ["client_secret_post"],
        }

    def _authorize(self, query, as_text):
        """`who` stands for the person's sign-in at this service; empty, they decline."""
        if query["client_id"] not in self.clients or query["resource"] != self.url:
            return JSONResponse({"error": "invalid_request"}, 400)
        if "who" not in query:
            return HTMLResponse(f'<link rel="icon" href="data:,"><a href="?{as_text}&who=clerk">Allow</a>')
        self._codes[code := secrets.token_hex(8)] = query
        answer = {"code": code} if query["who"] else {"error": "access_denied"}
        return RedirectResponse(f"{query['redirect_uri']}?{urlencode({**answer, 'state': query['state']})}", 302)

    def _token(self, form):
        if self.clients.get(form.get("client_id"), "") != form.get("client_secret"):
            return JSONResponse({"error": "invalid_client"}, 401)
        grant = None
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            if not (grant := next((each for each in self.grants if each.refresh == form["refresh_token"]), None)):
                self.revoke()
        elif asked := self._codes.pop(form["code"], None):
            proof = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            if (proof, form["redirect_uri"]) == (asked["code_challenge"], asked["redirect_uri"]):
                self.grants.append(grant := Grant(asked["who"], set(asked.get("scope", "").split())))
        if not grant:
            return JSONResponse({"error": "invalid_grant"}, 400)
        grant.access, grant.refresh = secrets.token_hex(12), secrets.token_hex(12)
        grant.expires_at = time.time() + self.lifetime
        self.issued += [grant.access, grant.refresh]
        tokens = {"access_token": grant.access, "refresh_token": grant.refresh, "scope": " ".join(grant.scopes)}
        return JSONResponse({**tokens, "token_type": "Bearer", "expires_in": self.lifetime})

    def _guard(self, request, message):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        grant = next((each for each in self.grants if each.access == token and each.expires_at > time.time()), None)
        where = f'resource_metadata="{self.origin}/.well-known/oauth-protected-resource/mcp"'
        if not grant:
            return JSONResponse({}, 401, {"WWW-Authenticate": f'Bearer error="invalid_token", scope="read", {where}'})
        if message.get("method") == "tools/call":
            if (scope := self.scope_of.get(message["params"]["name"], "read")) not in grant.scopes:
                challenge = f'Bearer error="insufficient_scope", scope="{scope}", {where}'
                return JSONResponse({}, 403, {"WWW-Authenticate": challenge})
            self.callers.append(grant.who)
        return None
