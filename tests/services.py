"""PostgreSQL, PgBouncer, Redis and nginx, as processes of the test run, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.ports import free_port


class Missing(Exception):
    pass


def program(name):
    """Debian keeps these off the path."""
    folders = [*os.get_exec_path(), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise Missing(f"{name} is not installed")


class Service:
    user = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port, self.process = free_port(), None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-service-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.prepare()
        return self.start()

    def __exit__(self, *exc_info):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def start(self):
        with (log := self.folder / "output.log").open("a") as output:
            self.process = subprocess.Popen(self.command, user=self.user, cwd=self.folder, stdout=output, stderr=output)
        for _ in range(1200):
            assert self.process.poll() is None, log.read_text()
            with suppress(OSError, psycopg.OperationalError):
                self.probe()
                return self
            time.sleep(0.05)
        raise TimeoutError(log.read_text())

    def stop(self, how=None):
        if self.process:
            self.process.send_signal(how or self.stop_signal)
            self.process.wait(60)
            self.process = None


class PostgreSQL(Service):
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGINT

    def __init__(self, *, durable=False):
        super().__init__()
        self._settings = [] if durable else ["-c", "fsync=off", "-c", "synchronous_commit=off"]

    def prepare(self):
        options = ["-D", "data", "-U", "sayso", "-A", "trust", "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync"]
        subprocess.run([program("initdb"), *options], user=self.user, cwd=self.folder, check=True, capture_output=True)

    @property
    def command(self):
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *self._settings]

    def url(self, database="postgres"):
        return f"postgresql://sayso@127.0.0.1:{self.port}/{database}"

    def probe(self):
        psycopg.connect(self.url()).close()


def new_database(beside):
    """An empty one on the server of this URL."""
    server, name = beside.rpartition("/")[0], f"sayso_{os.urandom(4).hex()}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


class PgBouncer(Service):
    user = PostgreSQL.user

    def __init__(self, postgresql, mode="transaction"):
        super().__init__()
        self._behind, self._mode = postgresql.port, mode

    def prepare(self):
        (self.folder / "users.txt").write_text('"sayso" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._behind}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = users.txt\npool_mode = {self._mode}\ndefault_pool_size = 5\n"
            "server_round_robin = 1\n"  # A client then seldom gets the same connection twice, as on a busy site.
        )

    @property
    def command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]

    url = PostgreSQL.url


class Redis(Service):
    @property
    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"
