import gc
import os
import re
import shutil
from datetime import datetime, timedelta

import pytest
from hypothesis import settings

from tests import templates
from tests.databases import worth_repeating
from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider
from tests.fakes.storefront import Docs, Storefront
from tests.product import Product

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
Product.forks = True


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each test process has a database of its own, which keeps the name that the product looks for."""
    from django.conf import settings

    if settings.DATABASE_URL:
        templates.fill_postgresql(settings.DATABASE_URL, for_workers=False)
    else:
        shutil.copy(templates.sqlite(), settings.DATABASE_FILE)


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django would otherwise replace the copy of the template, and migrate from nothing."""
    return True


@pytest.fixture
def provider():
    with FakeProvider() as fake:
        yield fake
    assert fake.refusals == [], "Sayso sent a request that OpenAI would refuse"


@pytest.fixture
def ledger():
    with Ledger(token="store-token-4f9a1c") as server:
        yield server


@pytest.fixture
def docs():
    with Docs() as server:
        yield server


@pytest.fixture
def shop():
    with Storefront() as server:
        yield server


@pytest.fixture(scope="module")
def outside():
    """An OpenID Connect provider."""
    from tests.fakes.identity import identity_provider

    with identity_provider() as provider:
        yield provider


@pytest.fixture(params=["direct", "hosted"])
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def teams_made():
    """For one file only, so that no test depends on which files its process ran before."""
    return {}


@pytest.fixture
def make_team(transactional_db, provider, ledger, teams_made):
    """The product in this process, with its jobs running. `make_team(mode, ...)` declares it and returns a Team."""
    from tests.team import Team, running_jobs

    with running_jobs() as loop:
        yield lambda mode="direct", **options: Team(loop, provider, ledger, teams_made, mode, **options)


@pytest.fixture
def team(make_team, mode):
    """Runs the test once in each mode."""
    return make_team(mode)


@pytest.fixture
def direct(make_team):
    return make_team("direct")


@pytest.fixture
def hosted(make_team):
    return make_team("hosted")


@pytest.fixture
def product(tmp_path):
    """The real command, in a process of its own, on empty tables. With `migrates` set, it makes them itself."""
    with Product(tmp_path) as process:
        yield process


@pytest.fixture
def clock(monkeypatch):
    """`clock.shift(timedelta)` moves the product's time on."""
    from django.utils import timezone

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

        @classmethod
        def shift(cls, by):
            cls.ahead += by

    monkeypatch.setattr(timezone, "datetime", Clock)
    return Clock


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the browser tests and those marked slow")
    parser.addoption("--database", action="store_true", help="run only the tests that CI repeats on PostgreSQL")


def pytest_configure(config):
    config.addinivalue_line("markers", "database: is repeated on PostgreSQL, even if it is slow")


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits for a process or a time limit."""
    return (yield) + 1


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database"):
        items[:] = worth_repeating(items)
    elif not config.getoption("--all"):
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    # The longest files go first, so that no process is left to run one while the others have finished.
    long_files = {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: item.path not in long_files)


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "browser" and not config.getoption("--all") else None


@pytest.fixture(scope="session", autouse=True)
def _quick_flushes():
    """After each test Django would remake every permission, and Sayso uses none."""
    from django.contrib.contenttypes.management import create_contenttypes
    from django.db import connection
    from django.db.models.signals import post_migrate

    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
    if connection.vendor == "postgresql":  # TRUNCATE would make a new file for each table and index
        type(connection.ops).sql_flush = lambda self, style, tables, **_: [
            "; ".join(f'DELETE FROM "{table}"' for table in tables)
        ]
    gc.freeze()  # the collector need not walk the imported modules again and again
    gc.set_threshold(10_000)  # as in the server


@pytest.fixture(autouse=True)
def _forget_content_types():
    """The rows of those that an earlier test made were flushed or rolled back."""
    from django.contrib.contenttypes.models import ContentType

    ContentType.objects.clear_cache()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("recordings"):
        report.outcome = "failed"
        report.longrepr = f"CI may not skip: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    """CI keeps only the end of the output, which logs and stack dumps can fill."""
    for report in [*terminalreporter.getreports("failed"), *terminalreporter.getreports("error")]:
        terminalreporter.section(f"where {report.nodeid} failed in {report.when}")
        for line in re.findall(r"^(?:\S+\.py:\d+:|E ).*", report.longreprtext, re.MULTILINE)[-20:]:
            terminalreporter.line(line[:200])


@pytest.fixture(autouse=True)
def _no_lock_errors(request, monkeypatch):
    """A job only logs its errors, so a lock that is missing or out of order could otherwise pass unseen."""
    from chatapp.lib.locks import LockError

    raised = []
    monkeypatch.setattr(LockError, "__init__", lambda _, message: raised.append(message))
    yield
    assert request.path.name == "test_locks.py" or raised == []
