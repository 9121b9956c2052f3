"""`pyproject.toml` names what Sayso uses, and no more."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from django.conf import settings

from tests.product import MANAGE

ROOT = MANAGE.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
LOADED_BY_DJANGO = {"psycopg"}  # for its PostgreSQL backend


def plain(requirement):
    return re.sub(r"[._]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


DECLARED = {plain(each) for each in PROJECT["dependencies"] + EXTRAS["local"] + EXTRAS["slack"]}


@pytest.fixture(scope="module")
def used():
    """Each outside module that is imported or named by the settings, and the distributions that provide it."""
    modules = [*settings.INSTALLED_APPS, *settings.MIDDLEWARE, *LOADED_BY_DJANGO]
    for file in (ROOT / "chatapp").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                modules.append(node.module)
            elif isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
    outside = {module.partition(".")[0] for module in modules} - {"chatapp", *sys.stdlib_module_names}
    providers = packages_distributions()
    # An extra may not be installed. Each of its modules has the name of its distribution.
    return {name: {plain(each) for each in providers.get(name, [name])} for name in outside}


def test_every_package_that_it_imports_is_declared(used):
    assert [name for name, distributions in used.items() if DECLARED.isdisjoint(distributions)] == []


def test_every_declared_package_is_used(used):
    assert DECLARED.difference(*used.values()) == set()


def test_every_package_that_the_tests_install_is_pinned():
    pinned = {plain(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line}
    assert DECLARED.union(map(plain, EXTRAS["dev"])) - pinned == set()
