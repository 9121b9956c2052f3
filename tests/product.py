"""The product as its operator runs it: the real commands, in processes of their own."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx
import psycopg
from filelock import FileLock

from chatapp.lib.keys import load_keys
from tests.forking import Fork
from tests.people import Person, eventually
from tests.ports import free_port
from tests.services import new_database

MANAGE = Path(__file__).parent.parent / "manage.py"


class Product:
    forks = False  # The tests turn this on. A benchmark measures an interpreter of its own.

    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "SAYSO_DATA_DIR": str(self.data), "XDG_STATE_HOME": str(folder / "state")}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start compiles the project again
        if server := os.environ.get("DATABASE_URL") if "SAYSO_TEST_DATABASE" in os.environ else None:
            self.env["DATABASE_URL"] = new_database(server)
        else:
            self.env = {name: value for name, value in self.env.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self._own_database = self.env.get("DATABASE_URL")
        self.entry, self.command, self.process = MANAGE, "serve", None
        self._log = folder / "output.log"
        self._http = httpx.Client(trust_env=False, verify=False, timeout=30, headers={"Connection": "close"})

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.stop()
        self._http.close()

    @property
    def output(self):
        return self._log.read_text()

    def run(self, *arguments, check=True):
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            process = self._spawn(MANAGE, *arguments, stdout=stdout, stderr=stderr)
            try:
                process.wait()
            finally:
                process.kill()
            stdout.seek(0)
            stderr.seek(0)
            done = subprocess.CompletedProcess(process.args, process.returncode, stdout.read(), stderr.read())
        assert not check or done.returncode == 0, done.stderr
        return done

    def _spawn(self, entry, *arguments, **output):
        """A fork's interpreter has started already, so it would ignore a variable that is meant for Python."""
        sets_up_python = any(name.startswith("PYTHON") for name, _ in self.env.items() - os.environ.items())
        spawn = Fork if self.forks and entry == MANAGE and not sets_up_python else subprocess.Popen
        return spawn([sys.executable, entry, *arguments], env=self.env, **output)

    def apply(self, declaration):
        file = self.folder / "sayso.yaml"
        file.write_text(json.dumps(declaration))
        self._take_tables_from_template()
        return self.run("apply", file)

    def _take_tables_from_template(self):
        """Migrating takes seconds, so it is done once. A test that starts the product first still migrates."""
        if self.data.exists() or self.env["SAYSO_DATA_DIR"] != str(self.data):
            return
        database = self.env.get("DATABASE_URL")
        if not database:
            load_keys(self.data / "keys.json", required=False)
            shutil.copy(sqlite_template(), self.data / "sayso.sqlite3")
        elif database == self._own_database:
            _copy_database(_postgresql_template(), database)

    def start(self, command="serve"):
        return self.launch(command).until_ready()

    def launch(self, command):
        with self._log.open("a") as log:
            self.command, self._said_before = command, len(self.output)
            port = [] if command == "worker" else ["--port", str(self.port)]
            self.process = self._spawn(self.entry, command, *port, stdout=log, stderr=log)
        return self

    def until_ready(self):
        eventually(self._is_ready, seconds=120)
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.output
        if self.command == "worker":
            return "The worker is ready" in self.output[self._said_before :]
        with suppress(httpx.TransportError):
            return self._http.get(f"{self.url}/healthz").status_code == 200
        return False

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            try:
                self.process.wait(timeout=40)
            finally:
                self.process.kill()
                self.process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def token(self, username):
        return self.run("token", username).stdout.strip()

    def authorization(self, username):
        return {"Authorization": f"Bearer {self.token(username)}"}

    def person(self, username):
        return self.bearer(self.token(username))

    def bearer(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return Person(
            lambda method, path, body: self._http.request(
                method, f"{self.url}/api/v1/{path}", json=body, headers=headers
            ),
            lambda person, chat: eventually(lambda: person.look(chat)["state"] != "running"),
        )


@cache
def sqlite_template():
    """Empty tables, which are not yet bound to any keys. Runs share them until a file that shapes tables changes."""
    root = MANAGE.parent
    digest = hashlib.sha256((root / "constraints.txt").read_bytes())
    for file in sorted(root.glob("chatapp/**/*.py")):
        source = file.read_bytes()
        if file.parent.name == "migrations" or re.search(b"CREATE |post_migrate|INSTALLED_APPS", source):
            digest.update(file.name.encode() + source)
    template = root / ".cache/tables" / f"{digest.hexdigest()[:16]}.sqlite3"
    template.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(template.with_name("lock")):
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=template.parent) as folder, Product(Path(folder)) as product:
                product.env["DATABASE_URL"] = ""
                product.run("migrate")
                (product.data / "sayso.sqlite3").rename(template)
    return template


@cache
def _postgresql_template():
    with tempfile.TemporaryDirectory() as folder, Product(Path(folder)) as product:
        product.run("migrate")
    return product.env["DATABASE_URL"]


def _copy_database(source, target):
    (server, _, template), name = source.rpartition("/"), target.rpartition("/")[2]
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
