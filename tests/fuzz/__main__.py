"""Fuzz one parser. `search` needs `pip install atheris`, and the other modes need nothing.

search  Look for inputs that break a property, guided by coverage.
replay  Run the corpus and the findings again, forget what is mended, and show the rest at its shortest.
growth  Repeat a piece of an input many times, and look for a cost that grows faster than the size.
"""

import argparse
import atexit
import importlib
import logging
import os
import shutil
import signal
import sys
import time
import traceback
from contextlib import ExitStack, nullcontext
from pathlib import Path
from random import Random

from tests.fuzz import TARGETS
from tests.fuzz.findings import Findings, TooSlow, failure_of, place_of, shrunk
from tests.fuzz.inputs import as_bytes, as_text, mutated

LONGEST_INPUT = 2_000
SMALL, LARGE = 10_000, 40_000  # Four times the size should take about four times as long.


def load(name):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    import django

    django.setup()
    logging.disable(logging.WARNING)
    return importlib.import_module(f"tests.fuzz.{name}")


def make_database():
    from django.conf import settings
    from django.test.utils import setup_test_environment

    from tests import templates

    setup_test_environment(debug=False)
    if settings.DATABASE_URL:
        templates.fill_postgresql(settings.DATABASE_URL, for_workers=False)
    else:
        shutil.copy(templates.sqlite(), settings.DATABASE_FILE)


def search(target, folder, seconds, stack):
    import atheris

    findings, started, runs = Findings(folder / "findings"), time.process_time(), 0
    for number, seed in enumerate(target.SEEDS):
        (folder / "corpus" / f"seed-{number}").write_bytes(as_bytes(seed))
    words = ("".join(f"\\x{byte:02x}" for byte in as_bytes(word)[:60]) for word in target.WORDS if word)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in words))

    def run(data):
        nonlocal runs
        findings.run(target.check, data)
        runs += 1
        if stops or time.process_time() - started > seconds:
            print(f"{runs:,} inputs in {(time.process_time() - started) / 60:.1f} minutes of processor time")
            stack.close()
            # libFuzzer would report an ordinary exit as a crash.
            atexit._run_exitfuncs()
            sys.stdout.flush()
            os._exit(any(findings.folder.iterdir()))

    options = [f"-dict={folder}/words", f"-max_len={LONGEST_INPUT}", f"-artifact_prefix={folder}/", "-verbosity=0"]
    options += ["-rss_limit_mb=4000", "-entropic_scale_per_exec_time=1", "-handle_int=0", "-handle_term=0"]
    stops = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: stops.append(number))
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *options], run)
    atheris.Fuzz()


def replay(target, folder):
    findings = Findings(folder / "findings")
    known = list(findings.folder.iterdir())
    inputs = [file.read_bytes() for file in [*known, *(folder / "corpus").iterdir()]]
    for file in known:
        file.unlink()
    for data in [*inputs, *map(as_bytes, target.SEEDS)]:
        findings.run(target.check, data)
    left = sorted(findings.folder.iterdir())
    for file in left:
        if "TooSlow" not in file.name:
            file.write_bytes(shrunk(target.check, file.read_bytes(), file.stem))
        print(f"\n{file.name}\n{file.read_bytes()!r}")
        if error := failure_of(target.check, file.read_bytes()):
            print("".join(traceback.format_exception(error, limit=-2, chain=False))[-1500:])
    print(f"{len(inputs):,} inputs replayed, {len(left)} still fail")
    return bool(left)


def growth(target, folder, seconds):
    def cost(before, piece, after, size):
        start = time.process_time()
        error = failure_of(target.read, before + piece * (size // len(piece)) + after)
        if error and not isinstance(error, TooSlow):
            findings.note(place_of(error), as_bytes(repr((before, piece, after, size))))
        return time.process_time() - start

    findings, random, started, runs = Findings(folder / "growth"), Random(), time.process_time(), 0
    texts = [seed for seed in target.SEEDS if isinstance(seed, str)]
    while time.process_time() - started < seconds:
        text = as_text(mutated(texts, target.WORDS, random))
        at = random.randint(0, len(text))
        piece = "".join(random.choices(target.WORDS, k=random.randint(1, 3)))
        piece = random.choice([piece, text[at : at + random.choice([1, 2, 4, 12, 40])]]) or " "
        parts = text[:at], piece, text[at:]
        runs += 1
        small = cost(*parts, SMALL)
        if small > 0.02 and (large := cost(*parts, LARGE)) > max(0.4, min(8 * small, 8)):
            findings.note(f"{large:02.0f}-seconds", as_bytes(repr(parts)))
    print(f"{runs:,} inputs in {(time.process_time() - started) / 60:.1f} minutes of processor time")


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("mode", choices=["search", "replay", "growth"])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path, help="keeps each target's corpus and findings")
    parser.add_argument("--minutes", type=float, default=10, help="of processor time")
    options = parser.parse_args()
    folder = options.folder / options.target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    watching = nullcontext()
    if options.mode == "search":
        import atheris

        watching = atheris.instrument_imports(include=["chatapp", "markdown_it"])
    with watching:
        target = load(options.target)
    with ExitStack() as stack:
        if hasattr(target, "prepared"):
            make_database()
            stack.enter_context(target.prepared())
        if options.mode == "search":
            return search(target, folder, options.minutes * 60, stack)
        if options.mode == "growth":
            return growth(target, folder, options.minutes * 60)
        return replay(target, folder)


if __name__ == "__main__":
    sys.exit(main())
