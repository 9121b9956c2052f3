import ssl

import trustme

from tests.fakes.proxy import Proxy, TlsFront
from tests.providers.builtin.test_sources import PREFERRED


def test_the_model_is_downloaded_through_a_proxy_under_a_private_ca(start, hub, tiny_model, monkeypatch, tmp_path):
    hub.files[PREFERRED] = tiny_model.read_bytes()
    authority, serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("hub.test").configure_cert(serving)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    with Proxy() as proxy, TlsFront(hub.server_port, serving) as front:
        proxy.routes["hub.test:443"] = front.port
        monkeypatch.setenv("HF_ENDPOINT", "https://hub.test")
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "company.pem"))
        assert start().outcome().stage == "ready"
    assert set(proxy.asked) == {"hub.test:443"}
