"""Each subject runs with its own dependencies and no others. Libraries load more when they find the test tools."""

import subprocess
import sys
from pathlib import Path

import platformdirs

from tests.product import MANAGE

ROOT = MANAGE.parent
CHAINLIT = "2.12.0"
FASTMCP = "4.2.8"
CACHE = platformdirs.user_cache_path("sayso")
CHAINLIT_HOME = CACHE / f"chainlit-{CHAINLIT}"
FASTMCP_HOME = CACHE / f"fastmcp-{FASTMCP}"


def chainlit() -> Path:
    _install(CHAINLIT_HOME, [f"chainlit=={CHAINLIT}", "openai==3.76.1"])
    return CHAINLIT_HOME / "bin/chainlit"


def python_with_fastmcp() -> Path:
    _install(FASTMCP_HOME, [f"fastmcp=={FASTMCP}"])
    return FASTMCP_HOME / "bin/python"


def python_with_sayso() -> Path:
    home, constraints = CACHE / "bench", ROOT / "constraints.txt"
    wanted = f"{ROOT}\n{(ROOT / 'pyproject.toml').read_text()}{constraints.read_text()}"
    _install(home, ["--constraint", str(constraints), "--editable", str(ROOT)], wanted)
    return home / "bin/python"


def _install(home: Path, arguments: list[str], wanted: str = "") -> None:
    """Once, and again when `wanted` changes."""
    if (stamp := home / "installed").exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {home}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
    pip: list[str | Path] = [home / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, *arguments], check=True, stdout=sys.stderr)
    stamp.write_text(wanted)
