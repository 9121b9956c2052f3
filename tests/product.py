"""The product as its operator runs it: the real commands, in processes of their own."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

from chatapp.lib.keys import load_keys
from tests import templates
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
        self.migrates = False  # That takes seconds, so only a test of a first start begins with no tables.
        self.python, self.entry, self.command, self.process = sys.executable, MANAGE, "serve", None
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
        spawn = Fork if self.forks and entry.is_relative_to(MANAGE.parent) and not sets_up_python else subprocess.Popen
        return spawn([self.python, entry, *arguments], env=self.env, **output)

    def apply(self, declaration):
        file = self.folder / "sayso.yaml"
        file.write_text(json.dumps(declaration))
        self._take_tables_from_template()
        return self.run("apply", file)

    def _take_tables_from_template(self):
        data = Path(self.env["SAYSO_DATA_DIR"])
        if self.migrates or data.exists():
            return
        if database := self.env.get("DATABASE_URL"):
            templates.fill_postgresql(database, for_workers=bool(self.env.get("REDIS_URL")))
        else:
            load_keys(data / "keys.json", required=False)
            shutil.copy(templates.sqlite(), data / "sayso.sqlite3")

    def start(self, command="serve"):
        return self.launch(command).until_ready()

    def launch(self, command):
        self._take_tables_from_template()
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
