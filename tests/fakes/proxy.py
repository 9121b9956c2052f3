"""A company's proxy, and a TLS front for a plain server. Both listen on loopback, and connect only to loopback."""

import asyncio
import base64
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, tls=None):
        self._tls = tls

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[listener], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(30)

    def _run(self, listener):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener):
        server = await asyncio.start_server(self._attend, sock=listener, ssl=self._tls)
        await self._stopping.wait()
        server.close()

    async def _attend(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            await self.attend(reader, writer)
        writer.close()

    async def join(self, reader, writer, port, first=b""):
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", port)
        their_writer.write(first)
        await asyncio.gather(_pour(reader, their_writer), _pour(their_reader, writer))


async def _pour(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()


class TlsFront(Relay):
    def __init__(self, port, tls):
        super().__init__(tls)
        self._behind = port

    async def attend(self, reader, writer):
        await self.join(reader, writer, self._behind)


class Proxy(Relay):
    """Speaks HTTP and SOCKS 5. `routes` maps "name:port" to a loopback port, and it refuses whatever else is asked."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.routes, self.asked = {}, []
        self.credentials = None  # "user:password"
        self.mood = "willing"  # or "silent", or "abrupt"

    async def attend(self, reader, writer):
        first = await reader.readexactly(1)
        if self.mood == "silent":
            await reader.read()
        if self.mood == "willing":
            await (self._socks(reader, writer) if first == b"\5" else self._http(reader, writer, first))

    async def _http(self, reader, writer, first):
        line, *headers = (first + await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
        method, target, version = line.split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.asked.append(wanted := f"{url.hostname}:{url.port or 80}")
        proof = base64.b64encode((self.credentials or "").encode()).decode()
        if self.credentials and f"Proxy-Authorization: Basic {proof}" not in headers:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        elif wanted not in self.routes:
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        elif method == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connection established\r\nVia: proxy\r\n\r\n")
            await self.join(reader, writer, self.routes[wanted])
        else:
            kept = [each for each in headers if not each.lower().startswith(("proxy-", "connection:"))]
            path = url._replace(scheme="", netloc="").geturl() or "/"
            head = "\r\n".join([f"{method} {path} {version}", *kept, "Connection: close", "", ""])
            await self.join(reader, writer, self.routes[wanted], head.encode())

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await counted()
        writer.write(b"\5\2" if self.credentials else b"\5\0")
        if self.credentials:
            await reader.readexactly(1)
            is_known = b":".join([await counted(), await counted()]).decode() == self.credentials
            writer.write(b"\1\0" if is_known else b"\1\1")
            if not is_known:
                return
        is_name = (await reader.readexactly(4))[3] == 3
        host = (await counted()).decode() if is_name else socket.inet_ntoa(await reader.readexactly(4))
        self.asked.append(wanted := f"{host}:{int.from_bytes(await reader.readexactly(2))}")
        writer.write((b"\5\0" if wanted in self.routes else b"\5\2") + b"\0\1" + bytes(6))
        if wanted in self.routes:
            await self.join(reader, writer, self.routes[wanted])
