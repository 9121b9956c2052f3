import socket
import subprocess
import sys
from pathlib import Path

import pytest

from chatapp.lib import ports
from tests.ports import free_port

FIRST_HANDED_OUT_BY_LINUX = 32768


def test_no_connection_can_be_given_a_port_that_was_picked_for_later():
    assert max(pick() for pick in (ports.free_port, free_port) for _ in range(50)) < FIRST_HANDED_OUT_BY_LINUX


def test_a_port_in_use_is_passed_over_and_none_left_is_said(monkeypatch):
    taken, free = free_port(), free_port()
    with socket.create_server(("127.0.0.1", taken)):
        monkeypatch.setattr(ports, "PORTS", [taken, free])
        assert {ports.free_port() for _ in range(20)} == {free}
        monkeypatch.setattr(ports, "PORTS", [taken])
        with pytest.raises(OSError, match=f"No port from {taken}"):
            ports.free_port()


def test_two_test_processes_never_pick_the_same_port():
    ours = {free_port() for _ in range(300)}
    script = "from tests.ports import free_port; print(*(free_port() for _ in range(300)))"
    said = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert len(ours | set(map(int, said.split())) - set(ports.PORTS)) == 600
