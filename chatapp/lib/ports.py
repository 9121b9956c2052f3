"""A loopback port for a child process, which binds it later or again after a restart."""

import random
import socket

# Below what the system hands out by itself (from 32768 on Linux), where any new connection could take it meanwhile.
# Above Ollama's 11434.
PORTS = range(12000, 14000)


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    for port in random.sample(PORTS, len(PORTS)):
        if is_free(port):
            return port
    raise OSError(f"No port from {PORTS[0]} to {PORTS[-1]} is free on 127.0.0.1.")
