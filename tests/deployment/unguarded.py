"""Sayso without its at-most-once guard: a call that got no answer is sent again. The drill must notice."""

import os
import sys
from pathlib import Path

import django

sys.path[0] = str(Path(__file__).parents[2])
os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
django.setup()

from chatapp.calls import states  # noqa: E402
from chatapp.cli import main  # noqa: E402

guarded = states.move


def move(call, state, *args, **fields):
    if state == "unknown" and not call.hosted:
        return guarded(call, "approved", started_at=None, deadline=None, attempts=0)
    return guarded(call, state, *args, **fields)


states.move = move
main()
