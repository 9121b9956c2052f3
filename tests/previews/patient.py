"""Sayso with two minutes for a preview. A loaded machine can spend the usual ten seconds on starting a program."""

import sys
from pathlib import Path

import django

set_up = django.setup


def set_up_patiently(**options):
    set_up(**options)
    from chatapp.calls.previews import reading

    reading.SECONDS = 120


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])
    django.setup = set_up_patiently
    from chatapp.cli import main

    main()
