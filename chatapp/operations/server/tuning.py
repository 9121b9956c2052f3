"""The interpreter's settings, for a process that streams."""

import ctypes
import gc
import platform
import sys

M_ARENA_MAX = -8


def settle_in() -> None:
    """Call this once everything is imported."""
    # The event loop lets go of the interpreter at each read and write, and waits this long for it each time.
    sys.setswitchinterval(0.0005)
    # A full collection would walk every imported module, and hold up all streams while it did.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 1)  # or each thread keeps a heap of its own
        libc.malloc_trim(0)  # what importing took only for a moment
