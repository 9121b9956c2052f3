"""The product as its operator runs it: the real commands, in processes of their own."""

import atexit
import json
import os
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

from chatapp.lib.keys import load_keys
from tests.people import Person, eventually
from tests.ports import free_port
from tests.services import new_database

MANAGE = Path(__file__).parent.parent / "manage.py"


class Product:
    def __init__(self, folder):
        self.folder, self.data = folder, folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "SAYSO_DATA_DIR": str(self.data)}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start compiles the project again
        if server := os.environ.get("DATABASE_URL") if "SAYSO_TEST_DATABASE" in os.environ else None:
            self.env["DATABASE_URL"] = new_database(server)
        else:
            self.env = {name: value for name, value in self.env.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self._own_database = self.env.get("DATABASE_URL")
        self.entry, self.command, self.process = MANAGE, "serve", None
        self._log = folder / "output.log"
        self._http = httpx.Client(trust_env=False, timeout=30, headers={"Connection": "close"})

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.stop()
        self._http.close()

    @property
    def output(self):
        return self._log.read_text()

    def run(self, *arguments, check=True):
        done = subprocess.run([sys.executable, MANAGE, *arguments], env=self.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done

    def apply(self, declaration):
        file = self.folder / "sayso.yaml"
        file.write_text(json.dumps(declaration))
        self._take_tables_from_template()
        return self.run("apply", file)

    def _take_tables_from_template(self):
        """Migrating takes seconds, so a process does it once. A test that starts the product first still migrates."""
        if self.data.exists() or self.env.get("DATABASE_URL") != self._own_database:
            return
        if not self._own_database:
            load_keys(self.data / "keys.json", required=False)
            shutil.copy(_template().data / "sayso.sqlite3", self.data)
        else:
            _copy_database(_template().env["DATABASE_URL"], self._own_database)

    def start(self, command="serve"):
        return self.launch(command).until_ready()

    def launch(self, command):
        with self._log.open("a") as log:
            self.command, self._said_before = command, len(self.output)
            port = [] if command == "worker" else ["--port", str(self.port)]
            arguments = [sys.executable, self.entry, command, *port]
            self.process = subprocess.Popen(arguments, env=self.env, stdout=log, stderr=log)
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
def _template():
    """Empty tables, which are not yet bound to any keys."""
    folder = Path(tempfile.mkdtemp(prefix="sayso-template-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with Product(folder) as product:
        product.run("migrate")
    return product


def _copy_database(source, target):
    (server, _, template), name = source.rpartition("/"), target.rpartition("/")[2]
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
