"""Connections to the mail server. As in curl, only ALL_PROXY applies: a proxy for the web seldom lets mail through."""

import base64
import http.client
import smtplib
import socket
import ssl
from contextlib import ExitStack
from typing import Any

import socks
from django.core.mail.backends import smtp

from chatapp.lib.internals import SmtpWithOwnSocket
from chatapp.lib.outbound.proxies import SOCKS, Proxy, proxy_for
from chatapp.lib.tls import trusted

LONGEST_LINE = 1000


class EmailBackend(smtp.EmailBackend):
    @property
    def ssl_context(self) -> ssl.SSLContext:
        return trusted()

    @property
    def connection_class(self) -> type[smtplib.SMTP]:
        return _SecureSmtp if self.use_ssl else _Smtp


class _Smtp(SmtpWithOwnSocket):
    def open_socket(self, host: str, port: int, timeout: float) -> Any:
        proxy = proxy_for("smtp", host, port)
        if not proxy:
            return socket.create_connection((host, port), timeout)
        try:
            if proxy.scheme != SOCKS:
                return _through_http(proxy, host, port, timeout)
            return socks.create_connection(
                (host, port),
                timeout,
                proxy_type=socks.SOCKS5,
                proxy_addr=proxy.host,
                proxy_port=proxy.port,
                proxy_username=proxy.username,
                proxy_password=proxy.password,
            )
        except (OSError, http.client.HTTPException) as error:
            raise OSError(f"The proxy at {proxy} made no connection: {error}") from None


class _SecureSmtp(smtplib.SMTP_SSL, _Smtp):
    """SMTP_SSL wraps the socket of the class that follows it."""


def _through_http(proxy: Proxy, host: str, port: int, timeout: float) -> socket.socket:
    """The libraries that do this read ahead, and would swallow the greeting with which a mail server begins."""
    if proxy.scheme != "http":
        raise OSError("mail needs an http:// or socks5:// proxy, or its server in NO_PROXY")
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if proxy.username:
        proof = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {proof}")
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.create_connection((proxy.host, proxy.port), timeout))
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        with connection.makefile("rb", buffering=0) as reply:
            status = reply.readline(LONGEST_LINE).decode(errors="replace").partition(" ")[2].strip()
            http.client.parse_headers(reply)
        if not status.startswith("2"):
            raise OSError(status or "no answer")
        on_failure.pop_all()
    return connection
