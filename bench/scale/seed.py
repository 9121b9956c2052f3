"""Filling a product's database from outside. The work is done in a process that has the product's settings."""

import subprocess
import sys

from tests.product import MANAGE, Product


def helper(product: Product, *arguments: object) -> subprocess.Popen[str]:
    """See `bench.scale.inside`."""
    command = [sys.executable, "-m", "bench.scale.inside", product.url, *map(str, arguments)]
    env = {**product.env, "DJANGO_SETTINGS_MODULE": "chatapp.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=env, cwd=MANAGE.parent, text=True, **pipes)


def waiting_calls(product: Product, count: int) -> None:
    """Once, after any `apply`. The calls are those of `clerk-0` to `clerk-39`, and wait for `assessor-0` to `-2`."""
    with helper(product, "waiting", count) as process:
        if process.wait():
            raise RuntimeError("The waiting calls could not be seeded.")
