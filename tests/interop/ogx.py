"""OGX, a third-party Responses server with hosted MCP. `python -m tests.interop.ogx` installs it ahead of time."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from filelock import FileLock

from tests.fakes.chat_backend import MODEL, ChatBackend
from tests.ports import free_port

VERSION = "1.5.0"
HOME = Path(__file__).parents[2] / ".cache" / f"ogx-{VERSION}"
CONFIG = Path(__file__).with_suffix(".yaml")
START_SECONDS = 100


def install():
    """Put OGX in an environment of its own, because it needs Python 3.12, and return its command."""
    HOME.mkdir(parents=True, exist_ok=True)
    uv, venv, done = HOME / "uv/bin/uv", HOME / "venv", HOME / "installed"
    with FileLock(HOME / "lock"):
        if not done.exists():
            _run(sys.executable, "-m", "venv", HOME / "uv")
            _run(HOME / "uv/bin/pip", "install", "--quiet", "uv")
            _run(uv, "venv", "--quiet", "--no-project", "--clear", "--python", _python_312(uv), venv)
            _run(uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", venv, f"ogx=={VERSION}")
            done.touch()
    return venv / "bin/ogx"


def _python_312(uv):
    # pyenv's shims hide every version but the selected one.
    pyenv = Path(_run("pyenv", "root")).glob("versions/3.12*/bin") if shutil.which("pyenv") else []
    path = os.pathsep.join([*map(str, pyenv), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "UV_PYTHON_INSTALL_DIR": str(HOME / "python")}
    find = (uv, "python", "find", "--no-project", "3.12")
    with suppress(subprocess.CalledProcessError):
        return _run(*find, env=env)
    with suppress(subprocess.CalledProcessError):
        _run(uv, "python", "install", "--no-bin", "3.12", env=env)
        return _run(*find, env=env)
    _run("micromamba", "create", "--yes", "--prefix", HOME / "conda", "--channel", "conda-forge", "python=3.12")
    return HOME / "conda/bin/python"


def _run(*command, env=None):
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class Ogx:
    """A running OGX in front of a scripted model. It is slow to start, so share one between tests."""

    model = f"scripted/{MODEL}"

    def __enter__(self):
        command = install()
        with ExitStack() as stack:
            self.backend = stack.enter_context(ChatBackend())
            state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ogx-")))
            port = free_port()
            self.base_url = f"http://127.0.0.1:{port}/v1"
            # It inherits none of our variables, so it finds no real key and no proxy.
            env = {
                "PATH": f"{command.parent}{os.pathsep}{os.defpath}",
                "HOME": str(state),
                "STATE": str(state),
                "PORT": str(port),
                "BACKEND_URL": self.backend.base_url,
                "OTEL_SDK_DISABLED": "true",
                "HF_HUB_OFFLINE": "1",
            }
            log = state / "ogx.log"
            output = stack.enter_context(log.open("w"))
            arguments = [command, "run", CONFIG, "--port", str(port), "--insecure"]
            process = stack.enter_context(subprocess.Popen(arguments, env=env, cwd=state, stdout=output, stderr=output))
            stack.callback(process.kill)
            self._wait_until_ready(process, log)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exc_info):
        self._stack.close()

    def _wait_until_ready(self, process, log):
        deadline = time.monotonic() + START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if self.model in client.get(f"{self.base_url}/models").text:
                        return
                time.sleep(0.2)
        raise RuntimeError(f"OGX did not start:\n{log.read_text()[-4000:]}")


if __name__ == "__main__":
    print(install())
