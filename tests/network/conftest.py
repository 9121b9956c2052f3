import socket
import ssl
from contextlib import ExitStack
from urllib.parse import quote

import pytest
import trustme

from chatapp.lib import tls
from tests.fakes.proxy import Proxy, TlsFront

AUTHORITY = trustme.CA()
PASSWORD = "p@ss/word-61d0"


def serving(*names, authority=AUTHORITY):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*names).configure_cert(context)
    return context


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """This machine's view of names, which is empty until a test fills it. No look-up leaves the process."""
    known, resolve = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1"}, socket.getaddrinfo

    def look_up(host, *args, **options):
        host = host.decode() if isinstance(host, bytes) else host
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(known[host], *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket, "getfqdn", lambda name="": "localhost")
    return known


@pytest.fixture
def trust(monkeypatch, tmp_path):
    """`trust()` names the company's CA in a variable, and `trust(None)` installs it in the system's store."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    AUTHORITY.cert_pem.write_to_path(file := tmp_path / "company.pem")

    def add(variable="SSL_CERT_FILE"):
        if variable:
            monkeypatch.setenv(variable, str(file))
        else:
            monkeypatch.setattr(tls, "SYSTEM_BUNDLES", [file], raising=False)
        tls.trusted.cache_clear()

    tls.trusted.cache_clear()
    yield add
    tls.trusted.cache_clear()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def secure(stack):
    """`secure(port)` is the port of a front for it, with a certificate from the company's CA."""
    return lambda port, name="127.0.0.1": stack.enter_context(TlsFront(port, serving(name))).port


class Company:
    """A network whose only way out is a proxy that wants a password."""

    def __init__(self, proxy, secure, scheme):
        self.proxy, self._secure = proxy, secure
        proxy.credentials = f"sayso:{PASSWORD}"
        self.proxy_url = f"{scheme}://sayso:{quote(PASSWORD, safe='')}@127.0.0.1:{proxy.port}"

    def publish(self, name, port):
        """Makes a loopback server known to the proxy alone, over HTTP and HTTPS."""
        self.proxy.routes |= {f"{name}:80": port, f"{name}:443": self._secure(port, name)}


@pytest.fixture(params=["http", "socks"])
def company(request, monkeypatch, stack, secure, trust):
    trust()
    proxy = stack.enter_context(Proxy(serving("127.0.0.1") if request.param == "https" else None))
    company = Company(proxy, secure, request.param)
    for name in ["ALL_PROXY"] if request.param == "socks" else ["http_proxy", "HTTPS_PROXY"]:
        monkeypatch.setenv(name, company.proxy_url)
    return company


def behind(*schemes):
    return pytest.mark.parametrize("company", schemes, indirect=True)
