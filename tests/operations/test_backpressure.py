import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.people import eventually
from tests.ports import free_port
from tests.product import MANAGE

UPGRADE = (
    b"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Key: c2F5c28tdGVzdC1ub25jZQ==\r\n"
)


def connect(port):
    with suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port))


@pytest.mark.slow
@pytest.mark.parametrize("reads", [True, False])
@pytest.mark.parametrize("headers", [b"", UPGRADE], ids=["download", "websocket"])
def test_sending_goes_no_faster_than_its_client_who_is_dropped_for_not_reading(reads, headers):
    command = [sys.executable, "-m", "tests.operations.flood", str(port := free_port()), "60" if reads else "0.5"]
    with subprocess.Popen(command, cwd=MANAGE.parent, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "ready\n"
            with eventually(lambda: connect(port)) as client:
                client.sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n" + headers + b"\r\n")
                while reads and client.recv(2**20):
                    pass
                megabytes = int(server.stdout.readline())
        finally:
            server.kill()
    assert megabytes == 200 if reads else megabytes < 50
