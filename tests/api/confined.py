"""Sayso, unable to start a program, look up a name, or connect to anything but the loopback ports in FAKE_PORTS."""

import os
import sys
from pathlib import Path

REFUSAL = "The test forbids"
_PROGRAMS = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system", "os.fork")
_NAMES = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def confine(ports):
    allowed = [("127.0.0.1", port) for port in ports]

    def guard(event, arguments):
        if (
            event in _PROGRAMS
            or (event in _NAMES and arguments[0] not in ("127.0.0.1", b"127.0.0.1"))
            or (event in ("socket.connect", "socket.sendto") and arguments[1] not in allowed)
        ):
            print(REFUSAL, event, arguments[:2], file=sys.stderr, flush=True)
            raise PermissionError(f"{REFUSAL} {event}")

    sys.addaudithook(guard)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])
    confine([int(port) for port in os.environ["FAKE_PORTS"].split()])
    from chatapp.cli import main

    main()
