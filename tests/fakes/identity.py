"""A third party's OpenID Connect provider (oidc-provider-mock), on loopback."""

import threading
from contextlib import contextmanager

import httpx
import jinja2
import oidc_provider_mock
from werkzeug.serving import make_server


class IdentityProvider:
    def __init__(self, app, port, http):
        self.port, self.url, self._http = port, f"http://127.0.0.1:{port}", http
        self._app, self._answer = app, app.wsgi_app

    def appear_as(self, origin):
        """As behind a front with that address, which it then names in its configuration and tokens."""
        scheme, host = origin.split("://")
        seen = {"wsgi.url_scheme": scheme, "HTTP_HOST": host}
        self._app.wsgi_app = lambda environ, start: self._answer(environ | seen, start)

    def environment(self, **more):
        return {f"SAYSO_OIDC_{name.upper()}": value for name, value in {"issuer": self.url, **more}.items()}

    def register(self, callback):
        """A client whose secret and callback address the provider checks."""
        body = {"redirect_uris": [callback], "token_endpoint_auth_method": "client_secret_basic"}
        client = self._http.post(f"{self.url}/oauth2/clients", json=body).raise_for_status().json()
        return {"client_id": client["client_id"], "client_secret": client["client_secret"]}

    def describe(self, subject, **claims):
        self._http.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def answer(self, address, **form):
        """Fill in its page. Returns where it sends the browser."""
        assert address.startswith(f"{self.url}/")
        return self._http.post(address, data=form).headers["Location"]


@contextmanager
def identity_provider():
    app = oidc_provider_mock.app(require_client_registration=True)
    # Its own frame links a style sheet on a CDN.
    frame = '<!doctype html><link rel="icon" href="data:,">{% block content %}{% endblock %}'
    app.jinja_env.loader = jinja2.ChoiceLoader([jinja2.DictLoader({"_base.html": frame}), app.jinja_env.loader])
    server = make_server("127.0.0.1", 0, app, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=[0.02], daemon=True)
    thread.start()
    try:
        with httpx.Client(trust_env=False) as http:
            yield IdentityProvider(app, server.port, http)
    finally:
        server.shutdown()
        server.server_close()
