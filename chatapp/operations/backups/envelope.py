"""A backup's outer layer: the stream as it is or, with a passphrase, encrypted by age.

pyrage streams only to a key. So an encrypted backup begins with a key of its own, locked by the passphrase.
"""

import os
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BufferedReader
from typing import IO, cast

import pyrage

from chatapp.lib.errors import Refused

PLAIN = b"\x1f\x8b"
ENCRYPTED = b"-----BEGIN AGE ENCRYPTED FILE-----\n"
_END_OF_KEY = b"-----END AGE ENCRYPTED FILE-----\n"
LONGEST_KEY = 2_000
FOREIGN = "It is not a Sayso backup."
DAMAGED = "It is cut short or damaged. Copy it again, or use another backup."


def passphrase() -> str:
    """Without the line end that a secrets file or an editor adds, and the same however its accents were typed."""
    return unicodedata.normalize("NFC", os.environ.get("SAYSO_BACKUP_PASSPHRASE", "").strip())


class _Watched:
    """pyrage drops the error of its last write, which would let a full disk pass for a whole backup."""

    def __init__(self, target: IO[bytes]) -> None:
        self._target = target
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._target.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """The target's owner does."""


@contextmanager
def sealing(target: IO[bytes], passphrase: str) -> Iterator[IO[bytes]]:
    if not passphrase:
        yield target
        return
    identity, watched = pyrage.x25519.Identity.generate(), _Watched(target)
    target.write(pyrage.passphrase.encrypt(f"{identity}\n".encode(), passphrase, armored=True))
    try:
        with _piped("wb", lambda source: pyrage.encrypt_io(source, watched, [identity.to_public()])) as stream:
            yield stream
    finally:
        if watched.error:
            raise watched.error


@contextmanager
def opening(source: BufferedReader, passphrase: str) -> Iterator[IO[bytes]]:
    """Read the stream to its end: only then is it known to be whole."""
    start = source.peek(len(ENCRYPTED))
    if start.startswith(PLAIN):
        yield source
        return
    if not start.startswith(ENCRYPTED.strip()):
        raise Refused(FOREIGN)
    identity = _unlock(source, passphrase)
    try:
        with _piped("rb", lambda target: pyrage.decrypt_io(source, target, [identity])) as stream:
            if not cast(BufferedReader, stream).peek(1):
                raise Refused(DAMAGED)
            yield stream
    except pyrage.DecryptError:
        raise Refused(DAMAGED) from None


def _unlock(source: BufferedReader, passphrase: str) -> "pyrage.x25519.Identity":
    locked = b""
    while not locked.endswith(_END_OF_KEY):
        if not (line := source.readline(LONGEST_KEY - len(locked))):
            raise Refused(DAMAGED)
        locked += line
    if not passphrase:
        raise Refused("It is encrypted. Set SAYSO_BACKUP_PASSPHRASE to the passphrase that it was made with.")
    try:
        return pyrage.x25519.Identity.from_str(pyrage.passphrase.decrypt(locked, passphrase).decode().strip())
    except pyrage.DecryptError as error:
        raise Refused(f"SAYSO_BACKUP_PASSPHRASE does not open it ({error}).") from None
    except (pyrage.IdentityError, UnicodeError):
        raise Refused(FOREIGN) from None


@contextmanager
def _piped(mode: str, other_side: Callable[[IO[bytes]], None]) -> Iterator[IO[bytes]]:
    """One end of a pipe, with a thread at the other. Either side stops when the other closes its end."""
    ends = dict(zip(("rb", "wb"), os.pipe(), strict=True))
    ours = ends.pop(mode)
    their_mode, theirs = ends.popitem()

    def run() -> None:
        with os.fdopen(theirs, their_mode) as stream:
            other_side(stream)

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(run)
        with os.fdopen(ours, mode) as stream:
            yield stream
        work.result()
