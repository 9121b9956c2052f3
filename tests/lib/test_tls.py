import asyncio
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from django.utils import timezone

from chatapp.lib import tls
from chatapp.notifications.ways import Message, Undelivered, webhook
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider


class Answering(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answered += 1
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "qwen"}]}).encode())

    do_POST = do_GET


@pytest.fixture
def private(monkeypatch, tmp_path):
    """A server behind a private CA. `install()` puts that CA in the system's store."""
    authority, serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(serving)

    def install():
        authority.cert_pem.write_to_path(tmp_path / "store.pem")
        monkeypatch.setattr(tls, "SYSTEM_BUNDLES", [tmp_path / "store.pem"])
        tls.trusted.cache_clear()

    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        server.socket = serving.wrap_socket(server.socket, server_side=True)
        server.url, server.answered, server.install = f"https://127.0.0.1:{server.server_port}", 0, install
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    tls.trusted.cache_clear()


def test_a_provider_behind_a_private_ca_is_reached_once_the_system_trusts_it(private):
    provider = Provider(name="main", base_url=f"{private.url}/v1")
    with pytest.raises(ModelError) as caught:
        asyncio.run(client.list_models(provider))
    assert "certificate that is not trusted" in caught.value.message and caught.value.refused
    private.install()
    assert asyncio.run(client.list_models(provider)) == ["qwen"]
    assert private.answered == 1


def test_a_webhook_behind_a_private_ca_is_reached_once_the_system_trusts_it(private):
    message = Message(id="1", event="test", title="", text="", link="", at=timezone.now(), data={})
    secret = "whsec_" + "a" * 32
    with pytest.raises(Undelivered, match="CERTIFICATE_VERIFY_FAILED"):
        webhook.send(message, private.url, secret)
    private.install()
    webhook.send(message, private.url, secret)
    assert private.answered == 1
