"""What a backup holds: a gzipped tar of a manifest, the keys, an SQLite database and the files."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import IO

from django.core.files.storage import default_storage
from pydantic import BaseModel, ValidationError

from chatapp.lib.errors import Refused
from chatapp.operations.backups.envelope import DAMAGED, ENCRYPTED, FOREIGN

FORMAT = 1
MANIFEST, KEYS, DATABASE, FILES = "sayso-backup.json", "keys.json", "sayso.sqlite3", "files"
LARGEST_MANIFEST = 10_000
NEWER = "A newer version of Sayso made it. Upgrade Sayso, then restore it."


class Manifest(BaseModel):
    format: int
    taken_at: datetime


def pack(stream: IO[bytes], folder: Path, taken_at: datetime, names: Iterable[str]) -> int:
    """Returns how many of the named files are no longer in the storage."""
    (folder / MANIFEST).write_text(Manifest(format=FORMAT, taken_at=taken_at).model_dump_json())
    missing = 0
    with gzip.GzipFile("", "wb", 3, stream) as zipped, tarfile.open(fileobj=zipped, mode="w|") as tar:

        def add(name: str, content: IO[bytes], size: int) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = size, 0o600, int(taken_at.timestamp())
            tar.addfile(member, content)
            _forget_members(tar)

        for name in (MANIFEST, KEYS, DATABASE):
            with (folder / name).open("rb") as content:
                add(name, content, (folder / name).stat().st_size)
        for name in names:
            try:
                size, file = default_storage.size(name), default_storage.open(name)
            except FileNotFoundError:
                missing += 1
                continue
            with file:
                add(f"{FILES}/{name}", file, size)
    return missing


def unpack(stream: IO[bytes], folder: Path) -> Manifest:
    manifest = None
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as zipped, tarfile.open(fileobj=zipped, mode="r|") as tar:
            manifest = _manifest(tar)
            while member := tar.next():
                _extract(tar, member, folder)
                _forget_members(tar)
            while zipped.read(2**16):  # the checksum is at the end
                pass
    except tarfile.TarError:
        raise Refused(DAMAGED if manifest else FOREIGN) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Refused(DAMAGED) from None
    if not all((folder / name).exists() for name in (KEYS, DATABASE)):
        raise Refused(DAMAGED)
    return manifest


def is_backup(file: Path) -> bool:
    """By its opening alone. An encrypted one cannot be told from another file that age has armoured."""
    with file.open("rb") as stream:
        if stream.read(len(ENCRYPTED)) == ENCRYPTED:
            return True
    try:
        with gzip.open(file) as zipped:
            return zipped.read(len(MANIFEST) + 1) == f"{MANIFEST}\0".encode()  # a tar begins with a member's name
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return False


def _manifest(tar: tarfile.TarFile) -> Manifest:
    first = tar.next()
    if not first or first.name != MANIFEST or not first.isreg() or not (content := tar.extractfile(first)):
        raise Refused(FOREIGN)
    try:
        manifest = Manifest.model_validate_json(content.read(LARGEST_MANIFEST))
    except ValidationError:
        raise Refused(DAMAGED) from None
    if manifest.format > FORMAT:
        raise Refused(NEWER)
    return manifest


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    top, *rest = member.name.split("/")
    is_file = top == FILES and rest and not {"", ".", ".."}.intersection(rest) and "\0" not in member.name
    if not member.isreg() or not (is_file or member.name in (KEYS, DATABASE)):
        raise Refused(f"It holds {member.name[:80]!r}, which no Sayso backup does.")
    path, content = folder / member.name, tar.extractfile(member)
    assert content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open("wb") as target:
        shutil.copyfileobj(content, target)


def _forget_members(tar: tarfile.TarFile) -> None:
    """Or memory would grow with the number of files."""
    tar.members.clear()  # type: ignore[attr-defined]
