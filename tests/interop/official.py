"""MCP's reference servers, TypeScript SDK and conformance suite. `python -m tests.interop.official` installs them."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from chatapp.lib.digest import fingerprint

NODE = "nodejs=22.22.3"
PYTHON_SERVERS = [
    *("mcp-server-git==2026.10.10", "mcp-server-time==2026.10.10", "mcp==1.30.0"),
    *("mcp-alchemy==2026.7.26.212710", "sqlalchemy==2.1.10", "psycopg2-binary==2.9.11"),  # a server for PostgreSQL
]
OURS = Path(__file__).with_name("node")
HOME = Path(__file__).parents[2] / ".cache" / "mcp"
# These programs inherit none of our variables. Without micromamba, Node is the system's.
PATH = os.pathsep.join([str(HOME / "node/bin"), *os.get_exec_path()])


def install():
    HOME.mkdir(parents=True, exist_ok=True)
    stamp, wanted = HOME / "installed", fingerprint([NODE, PYTHON_SERVERS, (OURS / "package-lock.json").read_text()])
    with FileLock(HOME / "lock"):
        if stamp.exists() and stamp.read_text() == wanted:
            return
        if shutil.which("micromamba"):
            _run("micromamba", "create", "--quiet", "--yes", "--prefix", HOME / "node", "-c", "conda-forge", NODE)
        for name in ("package.json", "package-lock.json"):
            shutil.copy(OURS / name, HOME)
        _run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
        # An environment of their own, because they need version 1 of the SDK.
        _run(sys.executable, "-m", "venv", "--clear", "venv")
        _run(HOME / "venv/bin/pip", "install", "--quiet", *PYTHON_SERVERS)
        stamp.write_text(wanted)


def _run(*command):
    subprocess.run(command, cwd=HOME, env=os.environ | {"PATH": PATH}, check=True)


def node(package, *arguments):
    """The command for one of the npm packages."""
    return node_script(HOME / "node_modules/@modelcontextprotocol" / package / "dist/index.js", *arguments)


def node_script(script, *arguments):
    program = shutil.which("node", path=PATH)
    preloads = [f"--import={(OURS / name).as_uri()}" for name in ("loopback.mjs", "before_22.mjs")]
    return [program, *preloads, *map(str, [script, *arguments])]


def python(package, *arguments):
    return [*map(str, [HOME / "venv/bin" / package, *arguments])]


@contextmanager
def running(command, log, **variables):
    with (
        log.open("w") as output,
        subprocess.Popen(command, env={"PATH": PATH, **variables}, stdout=output, stderr=output) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


if __name__ == "__main__":
    install()
