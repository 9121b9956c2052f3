"""`sayso audit check`, which runs without settings, so that it neither needs nor makes a data folder."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from chatapp.audit import signatures
from chatapp.lib.errors import Refused

T = TypeVar("T")
HELP = "Check a receipt's signature. Needs only the receipt and the public key."
LARGEST_FILE = 64 * 2**20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("receipt", type=Path)
    parser.add_argument("--key", type=Path, required=True, help="The public key, as `sayso audit key` prints it.")


def main(arguments: list[str]) -> None:
    parser = ArgumentParser(prog="sayso audit check", description=HELP)
    add_arguments(parser)
    try:
        print(report(**vars(parser.parse_args(arguments))))
    except Refused as error:
        sys.exit(f"sayso: {error}")


def report(receipt: Path, key: Path) -> str:
    public = _read(key, signatures.public_key)
    content = _read(receipt, lambda file: signatures.check(file, public))
    return (
        f"The receipt is as the key {content['key']} signed it at {content['issued_at']}.\n"
        f"Call: {content['call']} ({content['outcome']['state']})\n"
        f"Head: {content['head']}"
    )


def _read(path: Path, parse: Callable[[bytes], T]) -> T:
    try:
        with path.open("rb") as source:
            data = source.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise Refused(f"It is larger than {LARGEST_FILE >> 20} MB.")
        return parse(data)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except Refused as error:
        raise Refused(f"{path} is refused. {error}") from None
