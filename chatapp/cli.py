"""The entry point of both `sayso` and `manage.py`."""

import atexit
import ctypes
import gc
import io
import os
import platform
import shutil
import sys
import tempfile
from importlib.metadata import version

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from chatapp.audit import offline
from chatapp.lib import disk

M_ARENA_MAX = -8  # from malloc.h
USAGE = """\
usage: sayso COMMAND [--help]

  serve    Serve the chat.
  demo     Serve it with a sample store, accounts and rules.
  worker   Run turns and calls, when Sayso is on several machines.
  apply    Create or update what a YAML file declares, or only check the file.
  export   Write today's set-up as such a file.
  token    Print a new API token for a user.
  doctor   Check the settings, keys, database, providers and servers, and say what to fix.
  backup   Write the data, files and keys to one file.
  restore  Restore a backup into an empty folder and database.
  hold     Say whether Sayso is on hold after a restore, or end the hold.
  keys     Rotate and retire keys.
  reindex  Make the search index again from the chats.
  audit    Verify or export the audit log, print the public key, or check a receipt.

For someone who is locked out: `sayso changepassword USERNAME` and `sayso reset2fa USERNAME`.
`sayso help` also lists Django's commands."""


def _share_one_heap() -> None:
    """glibc would give each thread a heap of its own, and what one frees the others could not use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _is_a_check() -> bool:
    """An option can be shortened, as in --ch."""
    return sys.argv[1:2] == ["apply"] and any(len(word) > 2 and "--check".startswith(word) for word in sys.argv[2:])


def _load_throwaway_settings() -> None:
    """A check gets an empty installation of its own. The variables come back, since its file may use them."""
    folder = tempfile.mkdtemp(prefix="sayso-check-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    ours = [name for name in os.environ if name.startswith("SAYSO_") or name in ("DATABASE_URL", "REDIS_URL")]
    set_aside = {name: os.environ.pop(name) for name in ours}
    os.environ["SAYSO_DATA_DIR"] = folder
    import chatapp.settings  # noqa: F401

    del os.environ["SAYSO_DATA_DIR"]
    os.environ.update(set_aside)


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    if sys.argv[1:] in (["--version"], ["version"]):  # Django would print its own
        print(version("sayso"))
        return
    if sys.argv[1:3] == ["audit", "check"]:
        offline.main(sys.argv[3:])
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the locale lacks must not cost the report.
    _share_one_heap()
    gc.set_threshold(20_000)  # Imports and migrations make many lasting objects, which each collection walks.
    os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
    try:
        if _is_a_check():
            _load_throwaway_settings()
        import chatapp.settings  # noqa: F401 (Django would hide a bad setting behind "unknown command")

        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"sayso: {error}")
    except Exception as error:
        if not disk.is_full(error):
            raise
        sys.exit(f"sayso: The disk is full, or cannot be written to ({error}). Make room, and run this again.")
