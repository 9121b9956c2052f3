"""Each guide, followed step by step with its own examples."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from chatapp.demo import sample
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.servers.models import Server
from tests import people
from tests.docs.manual import blocks, quoted, shell, table
from tests.interop import official
from tests.interop.using import orders_database
from tests.ports import free_port
from tests.recipes import using

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture
def database():
    with orders_database() as (server, connection):
        yield server.port, connection


def test_guarding_a_database(direct, database):
    port, connection = database
    [role], [install] = blocks("database.md", "sql"), blocks("database.md", "sh")
    first, second = blocks("database.md", "yaml")
    connection.execute(role)
    assert {word for word in install.split() if "==" in word} <= set(official.PYTHON_SERVERS)
    official.install()
    variables = dict.fromkeys(["SUPPORT_PASSWORD", "DBA_PASSWORD"], people.PASSWORD)
    variables["DB_URL"] = f"postgresql+psycopg2://assistant:choose-one@127.0.0.1:{port}/postgres"
    first = first.replace("/srv/mcp/sql", str(official.HOME / "venv"))
    apply(declaration.read(first.encode(), variables))
    server = Server.objects.get(label="db")
    assert direct.admin.post(f"servers/{server.pk}/test").status_code == 200
    using.use(direct, server, **using.SQL, reviewers="data")
    support, dba = direct.person("support"), direct.person("dba")

    def run(query, params=None):
        arguments = {"query": query, "params": json.loads(params)} if params else {"query": query}
        call = support.post(f"servers/{server.pk}/calls", tool="execute_query", arguments=arguments).json()
        direct.settle()
        return support.get(f"calls/{call['id']}")

    def totals():
        return [total for [total] in connection.execute("SELECT total FROM orders ORDER BY id")]

    calls = [run(*quoted(statement)) for statement, _ in table("database.md", "Statement")]
    read, update, delete, read_one, delete_one = calls
    assert (read_one["state"], "total: 200" in read_one["result"]) == ("succeeded", True)
    assert "rows_affected: 1" in dba.get(f"calls/{delete_one['id']}")["preview"]["text"]
    dba.deny(delete_one)
    assert (read["state"], "600" in read["result"]) == ("succeeded", True)
    assert "rows_affected: 2" in dba.get(f"calls/{update['id']}")["preview"]["text"]
    assert (dba.approve(delete).status_code, totals()) == (422, [100, 200, 300])
    dba.deny(delete)

    connection.execute("INSERT INTO orders VALUES (0, 50)")
    dba.approve(update)
    direct.settle()
    recounted = dba.get(f"calls/{update['id']}")
    assert (recounted["state"], "rows_affected: 3" in recounted["preview"]["text"]) == ("pending", True)
    dba.approve(recounted, revision=recounted["revision"])
    direct.settle()
    assert totals() == [0, 0, 0, 300]

    refused = run("INSERT INTO orders VALUES (99, 1)")
    dba.approve(refused)
    direct.settle()
    assert "permission denied" in support.get(f"calls/{refused['id']}")["result"]
    assert (dba.get(f"calls/{refused['id']}/receipt")["receipt"]["outcome"]["state"], len(totals())) == ("failed", 4)

    apply(declaration.read((first + second).encode(), variables))
    queries = ["SELECT * FROM public.Salaries", "DO $$ BEGIN END $$", "SELECT * FROM orders"]
    assert [run(query)["state"] for query in queries] == ["blocked", "blocked", "succeeded"]


@pytest.fixture
def store(product):
    """The demo's store, accounts and rules, on a server of one's own. Yields what the file's variables hold."""
    token = "the-stores-token"
    with sample.running_store(product.folder / "store.sqlite3", free_port(), token) as url:
        declared = Path(sample.__file__).with_name("sample.yaml").read_text()
        product.apply(YAML(typ="safe").load(declared.replace("${STORE_URL}", url).replace("${STORE_TOKEN}", token)))
        yield {"STORE_TOKEN": token}


def test_connecting_an_agent(product, store):
    [script], [_, make_token] = blocks("agent.md", "python"), blocks("agent.md", "sh")
    token = shell(product, make_token + "echo $SAYSO_TOKEN").strip()
    command = [sys.executable, "-c", script.replace("http://127.0.0.1:8000", product.start().url)]
    options = {"env": {"SAYSO_TOKEN": token}, "stdout": subprocess.PIPE, "text": True}

    with subprocess.Popen(command, **options) as agent:
        try:
            call = {"id": agent.stdout.readline().split("/")[-2]}
            assert [product.person(name).approve(call).status_code for name in ("finance-1", "director")] == [200, 200]
            outcome = agent.stdout.read().splitlines()[-1]
        finally:
            agent.kill()
    assert outcome == "succeeded Refunded $640.00 on order 1042."
    assert subprocess.run(command, **options).stdout.startswith("succeeded")
    with closing(sqlite3.connect(product.folder / "store.sqlite3")) as database:
        assert database.execute("SELECT order_id, amount_cents FROM refunds").fetchall() == [(1042, 64000)]


def test_checking_rules_in_ci(product, store):
    export, check, deploy = blocks("ci.md", "sh")
    [tests] = blocks("ci.md", "yaml")
    shell(product, export)
    file = product.folder / "sayso.yaml"
    good = file.read_text() + tests
    assert set(re.findall(r"\$\{(\w+)\}", good)) == store.keys()

    file.write_text(good.replace("total.amount > 500", "total.amount > 5000"))
    assert "A refund in two parts still needs Finance" in shell(product, check, status=1)
    file.write_text(good)
    assert "2 of 2 passed" in shell(product, check)
    product.env |= store
    assert "tests: 2 passed" in shell(product, deploy)
