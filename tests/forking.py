"""Running a Python script in a fork of a process that has already imported Sayso's libraries.

Those imports are most of what a command costs. The fork still reads its own settings, imports Sayso itself, and ends
as any interpreter does, which a child of `multiprocessing` would not.
"""

import atexit
import gc
import os
import runpy
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

# None of these may read Django's settings, start a thread or make an event loop, as `daphne.server` does.
LIBRARIES = """
    aiohttp autobahn.twisted.websocket cel_expr_python.cel cryptography.fernet django.contrib.admin django.core.mail
    django.core.management django.db.backends.sqlite3.base django.db.migrations django.test django.views.generic
    django_stubs_ext environs filelock filetype genai_prices.data httpcore httpcore2 httpx httpx2 jinja2 jsonschema
    latex2mathml.converter linkify_it markdown_it mcp mcp.client.auth nh3 psycopg psycopg_pool pydantic redis.asyncio
    regex requests ruamel.yaml twisted.internet.asyncioreactor twisted.internet.endpoints twisted.web.http
"""


class Fork:
    """As much of `subprocess.Popen` as the tests use. `stdout` and `stderr` are files."""

    def __init__(self, arguments, *, env, stdout, stderr):
        self.args, self.returncode = [str(argument) for argument in arguments], None
        self._keeper, theirs = Pipe()
        with theirs:
            socket.send_fds(_parent(), [b"."], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
        self._keeper.send((self.args, env, Path.cwd()))
        self.pid = self._keeper.recv()

    def poll(self, timeout=0):
        if self.returncode is None and self._keeper.poll(timeout):
            with self._keeper:
                self.returncode = self._keeper.recv()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent():
    """A socket to the process that forks. That process ends when the socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _import_libraries():
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # A library that read a setting now would fail, as it should.
    gc.disable()
    for name in LIBRARIES.split():
        import_module(name)
    gc.freeze()  # A collection would make each fork copy all of this memory.
    gc.enable()

    from django.contrib.auth.hashers import PBKDF2PasswordHasher

    PBKDF2PasswordHasher.iterations = 1  # Each password would take a third of a second.


def _fork_on_request():
    """Returns only in a fork, with the descriptors that came with its request."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while descriptors := socket.recv_fds(requests, 1, 3)[1]:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
    os._exit(0)


def _run_script(channel, stdout, stderr):
    """Only a parent learns how a process ended. So this one forks again, and stays to tell the test."""
    with Connection(channel) as test:
        arguments, env, folder = test.recv()
        if pid := os.fork():
            with suppress(OSError):
                test.send(pid)
                test.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), stdout, stderr]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.dont_write_bytecode = False
    sys.orig_argv, sys.argv = arguments, arguments[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _import_libraries()
    _run_script(*_fork_on_request())
