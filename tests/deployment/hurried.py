"""Sayso with shorter waits for a lost process, so that the short drill need not sit them out."""

import os
import sys
from datetime import timedelta
from pathlib import Path

import django

sys.path[0] = str(Path(__file__).parents[2])
os.environ["DJANGO_SETTINGS_MODULE"] = "chatapp.settings"
django.setup()

from django.conf import settings  # noqa: E402

from chatapp.calls.models import calls  # noqa: E402
from chatapp.cli import main  # noqa: E402
from chatapp.jobs import sweep  # noqa: E402

# With the drill's limit of 10 seconds for a call, its deadline still comes after `gate.SEND_WITHIN`.
calls.GRACE, sweep.SECONDS = timedelta(seconds=11), 2
if settings.SEVERAL_MACHINES:
    from chatapp.jobs import shared

    shared.LOST_AFTER_SECONDS = 15
main()
