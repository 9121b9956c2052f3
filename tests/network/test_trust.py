import ssl

import pytest
import trustme

from chatapp.lib import tls
from chatapp.operations.doctor import configuration
from tests.fakes.proxy import TlsFront
from tests.fakes.raw_mcp import RawServer
from tests.network.conftest import AUTHORITY, PASSWORD, behind, serving
from tests.servers.test_client import listing

PEM = AUTHORITY.cert_pem.bytes()


def test_a_named_file_adds_to_the_systems_store_and_the_public_roots(trust, stack, secure, monkeypatch, tmp_path):
    raw, other = stack.enter_context(RawServer()), trustme.CA()
    front = stack.enter_context(TlsFront(raw.port, serving("127.0.0.1", authority=other)))
    other.cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "other.pem"))
    trust(None)
    assert all(listing(f"https://127.0.0.1:{port}/mcp").tools for port in (front.port, secure(raw.port)))
    assert tls.trusted().cert_store_stats()["x509_ca"] > 50


@pytest.mark.parametrize(
    "saved", [ssl.PEM_cert_to_DER_cert(PEM.decode()), b"\xef\xbb\xbf" + PEM.replace(b"\n", b"\r\n")], ids=["DER", "BOM"]
)
def test_a_certificate_as_windows_saves_it_is_read(trust, stack, secure, tmp_path, saved):
    (tmp_path / "company.pem").write_bytes(saved)
    trust()
    assert listing(f"https://127.0.0.1:{secure(stack.enter_context(RawServer()).port)}/mcp").tools


@behind("http")
def test_the_doctor_names_each_proxy_and_each_variable_at_fault(company, monkeypatch, tmp_path):
    (tmp_path / "empty.pem").touch()
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "empty.pem"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    found = list(configuration.network())
    assert [(each.level, each.text.split()[0]) for each in found] == [
        ("ok", "HTTP_PROXY"),
        ("ok", "HTTPS_PROXY"),
        ("FAULT", "ALL_PROXY"),
        ("FAULT", "SSL_CERT_FILE"),
        ("FAULT", "REQUESTS_CA_BUNDLE"),
    ]
    assert PASSWORD[-9:] not in str(found)
