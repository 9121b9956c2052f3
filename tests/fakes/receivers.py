"""Real servers on loopback for notices to arrive at. Each refuses connections until `up()`."""

import json
import threading
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.ports import free_port


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class HttpReceiver:
    """Keeps each POST and answers it with `status`. While `answering` is clear it hangs."""

    def __init__(self):
        self.posts, self.status, self.answering = [], 200, threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.receiver = self
        self._server.socket.bind(("127.0.0.1", 0))
        self._is_up = False
        self.host = f"127.0.0.1:{self._server.socket.getsockname()[1]}"

    def up(self):
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self._is_up = True
        return self

    def close(self):
        self.answering.set()
        if self._is_up:
            self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server.receiver, self.rfile.read(int(self.headers["Content-Length"]))
        receiver.posts.append(Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        receiver.answering.wait()
        self.send_response(receiver.status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *args):
        pass


class MailServer:
    """Keeps each mail. `refusals` maps an address to the answer that it gets in place of 250."""

    def __init__(self, **options):
        self.mails, self.refusals = [], {}
        self.port = free_port()
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)

    def up(self):
        self._controller.start()
        return self

    def close(self):
        if self._controller.server:
            self._controller.stop()

    def take(self):
        """The user name and subject of each mail since the last time."""
        mails, self.mails = self.mails, []
        return sorted((mail["To"].partition("@")[0], mail["Subject"].removeprefix("[Sayso] ")) for mail in mails)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content.replace(b"\r\n", b"\n"), policy=policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"
