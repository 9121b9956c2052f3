"""A model hub on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path.removeprefix("/").replace("/resolve/main", ""))
        self.send_response(self.server.status_of_others if body is None else 200)
        self.send_header("Content-Length", len(body or b""))
        self.send_header("ETag", f'"{abs(hash(body))}"')
        self.send_header("X-Repo-Commit", "c" * 40)
        self.end_headers()
        return body or b""

    def do_GET(self):
        body = self.do_HEAD()
        if self.path.endswith(self.server.stalls):
            self.wfile.write(body[: len(body) // 2])
            self.server.stalled.set()
            with suppress(ConnectionError):
                self.rfile.read(1)  # Until the client is gone.
            self.server.abandoned.set()
        else:
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def running_hub(folder):
    """Its `variables` send the hub's client here, and keep that client's own cache in `folder`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files, server.requests, server.status_of_others = {}, [], 403
        server.stalls, server.stalled, server.abandoned = (), threading.Event(), threading.Event()
        server.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(folder / "hf"),
            "HF_HUB_CACHE": str(folder / "hf/hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
