"""What every fake shares: an ASGI application on a free loopback port, served by a thread of the test process."""

import asyncio
import socket
import threading

import uvicorn
from starlette.requests import Request

from tests.ports import free_port


class LoopbackServer:
    """Subclasses override `respond`, or `app` when they need ASGI itself."""

    lifespan = "off"
    port = None

    async def respond(self, request):
        raise NotImplementedError

    async def app(self, scope, receive, send):
        response = await self.respond(Request(scope, receive))
        await response(scope, receive, send)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", self.port or free_port()))
        # Accepted connections inherit this; without it small writes wait 40 ms for each other.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        config = uvicorn.Config(
            self._app_until_stopped,
            interface="asgi3",
            lifespan=self.lifespan,
            ws="none",
            log_config=None,
            access_log=False,
            # Closing an idle connection could race with a request and look like a fault that no test asked for.
            timeout_keep_alive=600,
        )
        self._server = _Uvicorn(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        if not self._server.ready.wait(30):
            raise RuntimeError(f"{type(self).__name__} did not start")
        return self

    def __exit__(self, *exc_info):
        self.stop()

    @property
    def loop(self):
        return self._server.loop

    def stop(self):
        """Stop listening and cut every connection, held requests included."""
        if self._thread.is_alive():
            self._server.loop.call_soon_threadsafe(self._server.stopping.set)
            self._thread.join(30)
        if self._thread.is_alive():
            raise RuntimeError(f"{type(self).__name__} did not stop")

    async def cut(self, peer=None):
        """Close the connection from `peer`, or all of them, without finishing the HTTP reply."""
        for connection in list(self._server.server_state.connections):
            if peer is None or tuple(peer) == connection.client:
                connection.transport.close()
        await asyncio.sleep(0)

    async def _app_until_stopped(self, scope, receive, send):
        try:
            await self.app(scope, receive, send)
        except asyncio.CancelledError:
            # uvicorn would log the cancellation as a crash.
            if not self._server.stopping.is_set():
                raise


class _Uvicorn(uvicorn.Server):
    """Stops at once, where the stock server polls and then waits for requests to finish."""

    def __init__(self, config):
        super().__init__(config)
        self.ready = threading.Event()
        self.stopping = asyncio.Event()

    async def main_loop(self):
        self.loop = asyncio.get_running_loop()
        self.ready.set()
        await self.stopping.wait()

    async def shutdown(self, sockets=None):
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)
        for task in self.server_state.tasks:
            task.cancel()
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
        await self.lifespan.shutdown()
