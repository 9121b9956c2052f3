"""The interpreter's settings, for a process that streams."""

import gc
import sys


def settle_in() -> None:
    """Call this once everything is imported."""
    # The event loop lets go of the interpreter at each read and write, and waits this long for it each time.
    sys.setswitchinterval(0.0005)
    # A full collection would walk every imported module, and hold up all streams while it did.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000)
