"""Reading PDFs, Office files and HEIC photos.

Each is read in a process of its own, since a small file can take any amount of time and memory.
"""

import base64
import json
import logging
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import PurePosixPath

from chatapp.lib.documents.formats import BUSY, DAMAGED, OFFICE_TYPES, OLE, TOO_LARGE, TOO_SLOW, ZIP, Reading
from chatapp.lib.files import PDF, File
from chatapp.lib.text import storable

SECONDS = 20
AT_ONCE = 3  # Each process may take a gigabyte.

_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"}
_places = threading.BoundedSemaphore(AT_ONCE)

logger = logging.getLogger(__name__)


class Reader:
    """The files that one reader reads share its time, so that a result of many files takes no longer than one."""

    def __init__(self, enough: int, seconds: float | None = None) -> None:
        self._enough = enough
        self._seconds_left = SECONDS if seconds is None else seconds
        self._why_late = TOO_SLOW

    def read(self, file: File) -> File:
        """The file with about `enough` characters of its text, or as a JPEG, or with the `problem` that it has."""
        kind = _kind_of(file)
        if not kind:
            return file
        reading = self._read_in_child(kind, file.data)
        if reading.problem == TOO_SLOW and kind in ("pdf", "archive"):
            return replace(file, was_opened=True)  # A provider or its code interpreter may still make sense of it.
        if reading.jpeg:
            name = f"{PurePosixPath(file.name).stem}.jpg"
            return File(name, reading.media_type, base64.b64decode(reading.jpeg), source=file.source)
        return replace(
            file,
            media_type=reading.media_type or file.media_type,
            text=storable(reading.text) or None,
            was_opened=True,
            is_partial=reading.is_partial,
            problem=reading.problem,
        )

    def _read_in_child(self, kind: str, data: bytes) -> Reading:
        if self._seconds_left <= 0:
            return Reading(problem=self._why_late)
        command = [sys.executable, "-P", "-m", "chatapp.lib.documents.child", kind, str(self._enough), str(SECONDS)]
        # Each of a decoder's threads would reserve memory of its own, which counts against the limit.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_ARENA_MAX": "1"}
        deadline = time.monotonic() + self._seconds_left
        if not _places.acquire(blocking=False):
            self._why_late = BUSY  # Once a reader has had to wait, its files are not to blame if the time runs out.
            if not _places.acquire(timeout=self._seconds_left):
                self._seconds_left = 0
                return Reading(problem=BUSY)
        try:
            left = deadline - time.monotonic()
            child = subprocess.run(command, input=data, capture_output=True, timeout=left, env=environment, check=False)
        except subprocess.TimeoutExpired:
            return Reading(problem=self._why_late)
        finally:
            _places.release()
            self._seconds_left = deadline - time.monotonic()
        if child.returncode == 0:
            return Reading(**json.loads(child.stdout.splitlines()[-1]))
        if b"memory allocation" in child.stderr:  # A library in Rust ends the process when memory runs out.
            return Reading(problem=TOO_LARGE)
        if b"ImportError" in child.stderr or b"ModuleNotFoundError" in child.stderr:
            logger.error("A library for reading files did not load: %s", child.stderr.splitlines()[-1].decode())
            return Reading(problem="a library that reads it is not installed")
        return Reading(problem=DAMAGED)


def _kind_of(file: File) -> str:
    if file.text is not None:
        return ""
    if file.media_type == PDF:
        return "pdf"
    if _is_heif(file.data):
        return "photo"
    if not file.data.startswith((ZIP, OLE)):
        return ""
    is_named_so = file.name.rpartition(".")[2].lower() in OFFICE_TYPES
    return "office" if is_named_so else "archive"


def _is_heif(data: bytes) -> bool:
    """The first box of the file lists the brands that it conforms to."""
    end = min(int.from_bytes(data[:4]), 256)
    return data[4:8] == b"ftyp" and any(data[start : start + 4] in _HEIF_BRANDS for start in range(8, end, 4))
