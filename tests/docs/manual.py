"""Reading the README, the changelog and the pages under docs/."""

import re
import subprocess
import sys
from pathlib import Path

from tests.product import MANAGE

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]}
_FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def text(page):
    return PAGES[page].read_text()


def prose(page):
    return _FENCE.sub("", text(page))


def blocks(page, language):
    return [body for kind, body in _FENCE.findall(text(page)) if kind == language]


def quoted(words):
    return re.findall(r"`([^`]+)`", words)


def table(page, *heads):
    """The cells of each row, of the tables whose first columns have these heads."""
    found = []
    for lines in re.findall(r"(?m)(?:^\|.*\n)+", prose(page)):
        head, _, *rows = (
            [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in lines.splitlines()
        )
        found += rows if tuple(head[: len(heads)]) == heads else []
    assert found, f"{page} has no table headed {heads}"
    return found


def shell(product, script, status=0):
    """What bash prints for it, with this checkout as `sayso`."""
    start = f'set -eu -o pipefail; sayso() {{ "{sys.executable}" "{MANAGE}" "$@"; }}\n'
    options = {"env": {**product.env, "no_proxy": "127.0.0.1"}, "cwd": product.folder, "timeout": 100}
    done = subprocess.run(["bash", "-c", start + script], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout
