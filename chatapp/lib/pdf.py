"""The text of a PDF. It is read in a process of its own, since a small file can take any amount of time and memory."""

import io
import subprocess
import sys
from pathlib import Path

SECONDS = 20
MOST_BYTES = 2**30
_LOCKED = 3


class Unreadable(Exception):
    pass


def text_of(data: bytes, enough: int) -> str:
    """It stops at the page that takes it past `enough` characters. A scan has none, nor has one that took too long."""
    try:
        # By path and with -P: the child needs none of Sayso, and must not import this folder's modules by mistake.
        command = [sys.executable, "-P", str(Path(__file__)), str(enough)]
        child = subprocess.run(command, input=data, capture_output=True, timeout=SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return ""
    if child.returncode:
        raise Unreadable("it needs a password" if child.returncode == _LOCKED else "it is damaged")
    return child.stdout.decode().strip()


def _extract(enough: int) -> None:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    try:
        for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
            text = page.extract_text() + "\n\n"
            sys.stdout.buffer.write(text.encode(errors="replace"))
            if (enough := enough - len(text.strip())) < 0:
                break
    except FileNotDecryptedError:
        sys.exit(_LOCKED)


if __name__ == "__main__":
    _extract(int(sys.argv[1]))
