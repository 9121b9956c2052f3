"""The real PgBouncer in transaction mode, where nothing that a session holds outlives its transaction."""

import psycopg
import pytest

from tests.fakes.provider import Use
from tests.people import LARGE, declaration, refund, states
from tests.product import Product
from tests.services import PgBouncer, PostgreSQL, Redis, new_database

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def pooled(postgresql, tmp_path):
    """`pooled(name)` is a process of one site, whose database is behind PgBouncer."""
    with PgBouncer(postgresql) as bouncer:
        shared = {"DATABASE_URL": new_database(bouncer.url()), "SAYSO_DATA_DIR": str(tmp_path / "data")}

        def make(name, **variables):
            (tmp_path / name).mkdir()
            product = Product(tmp_path / name)
            product.env |= shared | variables
            product.migrates = True
            return product

        yield make


def locks_held(postgresql):
    with psycopg.connect(postgresql.url()) as connection:
        return connection.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").fetchone()[0]


def test_several_machines_start_run_an_approved_call_and_back_up(pooled, postgresql, provider, ledger, tmp_path):
    with Redis() as redis, pooled("web", REDIS_URL=redis.url) as web, pooled("worker", REDIS_URL=redis.url) as worker:
        for process in [web.launch("serve"), worker.launch("worker")]:  # both migrate
            process.until_ready()
        web.apply(declaration(provider, ledger, rules=[LARGE]))
        provider.script(Use(refund))
        support = web.person("support")
        chat = support.ask()
        for name in ("finance-1", "finance-2"):
            web.person(name).approve(chat["calls"][0])
        assert (states(support.wait(chat)), len(ledger.calls)) == (["succeeded"], 1)
        web.run("backup", tmp_path / "sayso.backup")
    assert locks_held(postgresql) == 0
    refusal = web.run("restore", tmp_path / "sayso.backup", check=False)
    assert (refusal.returncode, "PgBouncer" in refusal.stderr) == (1, True)


def test_one_machine_keeps_a_second_out_until_it_has_stopped(pooled, postgresql, tmp_path):
    with pooled("first") as first, pooled("second", SAYSO_DATA_DIR=str(tmp_path / "other")) as second:
        first.start()
        assert second.launch("serve").process.wait(60) == 1
        assert "already" in second.output
    assert locks_held(postgresql) == 0


def test_statement_mode_is_refused_by_name(postgresql, product):
    with PgBouncer(postgresql, "statement") as bouncer:
        product.env["DATABASE_URL"], product.migrates = new_database(bouncer.url()), True
        assert product.launch("serve").process.wait(60) == 1
    assert ("PgBouncer" in product.output, "Traceback" in product.output) == (True, False)
