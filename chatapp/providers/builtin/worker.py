"""The child process: get the model's file, serve it, and tell the parent how that goes."""

import os
import threading
import traceback
from dataclasses import asdict
from pathlib import Path

from chatapp.lib.child import Message, attach
from chatapp.providers.builtin.status import CannotStart, Report, Status


def run(settings: Message, report: Report) -> None:
    # By default a thread spins 300,000 times for the others, which on a busy machine keeps them from a core.
    # OpenMP reads this when it is loaded.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:  # Imported here so that a missing extra is a message, and comes before any download.
        from chatapp.providers.builtin import llama, sources
    except ImportError as error:
        raise CannotStart(
            f"The built-in model needs Sayso's `local` extra, which could not be loaded ({error}); "
            "run bin/setup local or pip install '.[local]' in Sayso's folder, and start again."
        ) from error

    model = sources.obtain(settings["source"], Path(settings["cache_dir"]), report)
    report(Status("preparing", model.name, message=model.note))
    _kept_alive = llama.serve(model.path, settings["port"], settings["api_key"], Path(settings["log_file"]))
    report(Status("ready", model.name, message=model.note))
    threading.Event().wait()


def main() -> None:
    settings, send = attach()
    model = ""

    def report(status: Status) -> None:
        nonlocal model
        model = status.model
        send(asdict(status))

    try:
        run(settings, report)
    except Exception as error:
        traceback.print_exc()
        unforeseen = f"The built-in model could not start ({error}); see {settings['log_file']}."
        report(Status("failed", model, message=str(error) if isinstance(error, CannotStart) else unforeseen))


if __name__ == "__main__":
    main()
