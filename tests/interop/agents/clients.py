"""Other people's MCP clients, each in a process of its own. `python -m tests.interop.agents.clients` installs them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tests.interop import official

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PROGRAMS = Path(__file__).with_name("programs")
HOME = official.HOME.with_name("agents")
NO_TELEMETRY = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def install():
    HOME.mkdir(parents=True, exist_ok=True)
    stamp, wanted = HOME / "installed", REQUIREMENTS.read_text()
    with FileLock(HOME / "lock"):
        if stamp.exists() and stamp.read_text() == wanted:
            return
        subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", HOME / "venv"], check=True)
        # Most of these modules are never imported, so compiling them all would only cost time.
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--no-compile", "--requirement", REQUIREMENTS]
        subprocess.run([sys.executable, "-m", "pip", "--python", HOME / "venv", "install", *options], check=True)
        stamp.write_text(wanted)


def python(program):
    return [HOME / "venv/bin/python", PROGRAMS / program]


def typescript(revision):
    return official.node_script(PROGRAMS / "typescript_sdk.mjs", revision)


def new_token(product, name):
    return product.run("token", "support", "--scope", "tools", "--name", name).stdout.strip()


class Client:
    """The model's end of the pipe that `programs/pipe.py` describes."""

    def __init__(self, name, process, log):
        self.name, self._process, self._log = name, process, log

    def __repr__(self):
        return self.name

    def send(self, tool, arguments):
        print(json.dumps([tool, arguments]), file=self._process.stdin, flush=True)

    def end_run(self):
        print("null", file=self._process.stdin, flush=True)

    def read(self, key):
        """The next report, which must have this key. Polls of a task are passed over unless they are asked for."""
        for line in self._process.stdout:
            event = json.loads(line)
            if key in event:
                return event
            assert "polled" in event, f"{self} reported {event}, not {key}"
        raise AssertionError(f"{self} ended:\n{self._log.read_text()[-4000:]}")


@contextmanager
def running(name, command, folder, url, token):
    """It inherits none of our variables, so it finds no real key and no proxy."""
    log = folder / f"{name}.log"
    env = {"HOME": str(folder), "NODE_PATH": str(official.HOME / "node_modules"), "MCP_URL": url, **NO_TELEMETRY}
    if token:
        env["MCP_TOKEN"] = token
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with log.open("w") as errors, subprocess.Popen(command, env=env, cwd=folder, stderr=errors, **pipes) as process:
        try:
            yield Client(name, process, log)
        finally:
            process.kill()


if __name__ == "__main__":
    install()
