"""Loopback ports that stay free until a test binds them, and while its server is down.

The system hands out ports from 32768 up, to any process and for any connection. So each test process takes its own
block below that, and above the product's. A UDP socket on the block's first number tells the others that it is taken.
"""

import atexit
import socket
from contextlib import suppress
from functools import cache
from itertools import cycle

from chatapp.lib.ports import PORTS, is_free

BLOCK = 1000


@cache
def _own_ports():
    claim = socket.socket(type=socket.SOCK_DGRAM)
    atexit.register(claim.close)
    for first in range(PORTS.stop, 32768 - BLOCK, BLOCK):
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            return cycle(range(first, first + BLOCK))
    raise RuntimeError("Other test processes hold every block of ports.")


def free_port():
    return next(filter(is_free, _own_ports()))
