"""Sayso on other ports and at another time than the machine's.

A waiting call is bound to its server's address and expires within 30 days, and a kept folder must not be edited.
"""

import json
import os
import socket
import sys
from datetime import datetime, timedelta
from pathlib import Path

PROVIDER_PORT, LEDGER_PORT, DESK_PORT = 1, 2, 3  # as the kept folders have them


def rerouted(ports):
    """A `socket.connect` that goes to other ports."""
    connect = socket.socket.connect

    def reroute(self, address):
        return connect(
            self,
            (address[0], ports.get(address[1], address[1]), *address[2:]) if isinstance(address, tuple) else address,
        )

    return reroute


def move(product, provider, ledger, seconds_behind=0):
    """Returns the `socket.connect` for this process, in which the provider calls hosted servers."""
    ports = {PROVIDER_PORT: provider.port, LEDGER_PORT: ledger.port, DESK_PORT: ledger.port}
    product.entry = Path(__file__)
    product.env |= {"PORTS": json.dumps(list(ports.items())), "SECONDS_BEHIND": str(seconds_behind)}
    return rerouted(ports)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])

    from django.utils import timezone

    from chatapp.cli import main

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(seconds=float(os.environ["SECONDS_BEHIND"]))

    timezone.datetime = Clock
    socket.socket.connect = rerouted(dict(json.loads(os.environ["PORTS"])))
    main()
