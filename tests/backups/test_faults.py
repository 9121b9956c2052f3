"""Bad files, full disks and kills."""

import gzip
import io
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tracemalloc
from contextlib import closing

import pytest
from django.utils import timezone

from chatapp.lib.errors import Refused
from chatapp.operations.backups import archive, envelope, taking
from tests.people import eventually
from tests.product import MANAGE

ATTACH = """
import os
from django.core.files.base import ContentFile
from chatapp.chats.models import Attachment
Attachment(name="a", size=0).file.save("a", ContentFile(os.urandom(%d)))
"""


def tarred(*members, format=1):
    manifest = archive.Manifest(format=format, taken_at=timezone.now()).model_dump_json().encode()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in [(archive.MANIFEST, manifest), *members]:
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def unpack(file, passphrase=""):
    (folder := file.parent / "inside").mkdir(exist_ok=True)
    with file.open("rb") as source, envelope.opening(source, passphrase) as stream:
        archive.unpack(stream, folder)
    return folder


WHOLE = tarred((archive.KEYS, b"{}"), (archive.DATABASE, bytes(range(256)) * 40))
BAD = {
    "empty": (b"", "not a Sayso backup"),
    "a database": (b"SQLite format 3\0", "not a Sayso backup"),
    "other gzip": (gzip.compress(b"Dear diary" * 5000), "not a Sayso backup"),
    "cut early": (WHOLE[:40], "cut short"),
    "cut in its checksum": (WHOLE[:-3], "cut short"),
    "wrong checksum": (WHOLE[:-8] + bytes(4) + WHOLE[-4:], "damaged"),
    "no database": (tarred((archive.KEYS, b"{}")), "damaged"),
    "newer": (tarred(format=2), "newer version"),
    "climbing": (tarred(("files/../../outside", b"x")), "no Sayso backup does"),
    "empty step": (tarred(("files//outside", b"x")), "no Sayso backup does"),
    "link": (tarred(("files/link", "../..")), "no Sayso backup does"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, name):
    content, words = BAD[name]
    (file := tmp_path / "backup").write_bytes(content)
    with pytest.raises(Refused, match=words):
        unpack(file)
    assert {path.name for path in tmp_path.iterdir()} == {"backup", "inside"}


@pytest.mark.slow
def test_encryption_streams_and_needs_the_passphrase_and_every_byte(tmp_path):
    (tmp_path / archive.KEYS).write_text("{}")
    (tmp_path / archive.DATABASE).write_bytes(content := os.urandom(20_000_000))
    file = tmp_path / "backup"
    tracemalloc.start()
    with file.open("wb") as target, envelope.sealing(target, "geese") as stream:
        archive.pack(stream, tmp_path, timezone.now(), [])
    folder = unpack(file, "geese")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (peak < 3_000_000, (folder / archive.DATABASE).read_bytes() == content) == (True, True)

    whole = file.read_bytes()
    assert content[5000:5032] not in whole
    for given, passphrase, words in [
        (whole, "", "Set SAYSO_BACKUP_PASSPHRASE"),
        (whole, "ducks", "does not open it"),
        (whole[:100], "geese", "cut short"),
        (whole[:500], "geese", "cut short"),
        (whole[:-1], "geese", "cut short"),
        (whole[:900_000] + whole[900_001:], "geese", "damaged"),
    ]:
        file.write_bytes(given)
        with pytest.raises(Refused, match=words):
            unpack(file, passphrase)


def with_room_for(size, product, *arguments):
    """No file can grow beyond this size, which fails a write as a full disk does."""
    done = subprocess.run(
        [sys.executable, MANAGE, *arguments],
        env=product.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def left_in(folder):
    return {path.name for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.fixture
def source(empty):
    product = empty("sqlite")
    product.apply({"users": [{"username": "support"}]})
    product.run("shell", "-c", ATTACH % 30_000_000)
    return product


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_only_its_owner_can_read_a_backup_from_its_first_byte(tmp_path):
    before = os.umask(0)
    try:
        with taking._replacing(tmp_path / "sayso.backup") as target:
            assert os.fstat(target.fileno()).st_mode & 0o777 == 0o600
    finally:
        os.umask(before)


def test_a_backup_that_fails_leaves_the_older_one_and_nothing_else(source, empty, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    file = folder / "sayso.backup"
    assert "nothing to back up" in empty("sqlite").run("backup", file, check=False).stderr
    assert "is not a backup" in source.run("backup", source.data / "keys.json", check=False).stderr
    (other := tmp_path / "photos.tar.gz").write_bytes(gzip.compress(b"photos"))
    assert "is not a backup" in source.run("backup", other, check=False).stderr
    assert gzip.decompress(other.read_bytes()) == b"photos"
    source.run("backup", file)
    warning = source.run("backup", file).stderr
    assert "not encrypted" in warning and "Only your user can read the file" in warning
    older = file.read_bytes()
    assert "Make room" in with_room_for(5_000_000, source, "backup", file)
    source.env["SAYSO_BACKUP_PASSPHRASE"] = "geese"
    for room in (5_000_000, len(older)):  # the second fails only at the very end
        assert "Make room" in with_room_for(room, source, "backup", file)
    assert left_in(folder) == {file.name}

    for how in (signal.SIGKILL, signal.SIGTERM):
        before = left_in(folder)
        with subprocess.Popen([sys.executable, MANAGE, "backup", file], env=source.env) as process:
            eventually(lambda before=before: left_in(folder) - before, seconds=60)
            process.send_signal(how)
    assert (left_in(folder), file.read_bytes() == older) == ({file.name}, True)
    assert not (source.data / "backup.tmp").exists()


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_restore_that_fails_leaves_the_target_empty_and_usable(source, empty, tmp_path):
    target, file = empty("postgresql"), tmp_path / "sayso.backup"
    source.run("backup", file)
    assert "Make room" in with_room_for(5_000_000, target, "restore", file)
    keys = (target.data / "keys.json").read_bytes()

    def altered(sql):
        folder = unpack(file)
        with closing(sqlite3.connect(folder / archive.DATABASE)) as database, database:
            database.execute(sql)
        members = [(name, (folder / name).read_bytes()) for name in (archive.KEYS, archive.DATABASE)]
        (tmp_path / "altered").write_bytes(tarred(*members, ("files/ab/ab", b"A file")))
        return target.run("restore", tmp_path / "altered", check=False).stderr

    assert "newer version" in altered("INSERT INTO django_migrations VALUES (999, 'audit', '9999_x', '2030-01-01')")
    # SQLite keeps text of any length, so this fails last of all, with the files and keys in place.
    assert "too long" in altered("UPDATE accounts_user SET username = hex(zeroblob(500))")
    assert (left_in(target.data), (target.data / "keys.json").read_bytes()) == ({"keys.json"}, keys)
    target.run("restore", file)
    assert target.run("token", "support").stdout.strip()
