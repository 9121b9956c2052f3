"""Sayso without three of its guards. The drill must notice each."""

import os
import runpy
import sys
from pathlib import Path

import django

sys.path[0] = str(Path(__file__).parents[2])
os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
django.setup()

from chatapp.calls import states  # noqa: E402
from chatapp.calls.gate import previews  # noqa: E402
from chatapp.calls.sending import delays  # noqa: E402

guarded = states.move


def move(call, state, *args, **fields):
    """A call that got no answer is sent again."""
    if state == "unknown" and not call.hosted:
        return guarded(call, "approved", started_at=None, deadline=None, attempts=0)
    return guarded(call, state, *args, **fields)


states.move = move
previews.needs_recheck = lambda call: False  # A call is sent though its preview has changed.
delays.postpone = lambda call, outcome: False  # A call fails when its server is down.
runpy.run_path(str(Path(__file__).with_name("hurried.py")))
