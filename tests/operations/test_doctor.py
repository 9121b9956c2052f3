import json
import socket
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from chatapp.lib.environment import Oidc
from chatapp.lib.keys import new_keys, write_keys
from chatapp.operations.doctor import configuration, peers
from chatapp.servers.models import Server
from tests.cluster import cluster
from tests.fakes.identity import identity_provider
from tests.people import declaration
from tests.ports import free_port


def doctor(product, status):
    done = product.run("doctor", check=False)
    assert (done.returncode, done.stderr) == (status, ""), done.stdout
    return done.stdout


def faults(output):
    lines = output.splitlines()
    assert all(after.strip().startswith("Fix: ") for line, after in pairwise(lines) if line[:5] == "FAULT")
    return {line[7:].partition(":")[0] for line in lines if line.startswith("FAULT")}


def test_a_server_that_is_silent_or_refuses_its_token_is_a_fault(direct, monkeypatch):
    monkeypatch.setattr(peers, "SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        Server.objects.update(url=f"http://127.0.0.1:{silent.getsockname()[1]}/mcp")
        [finding] = peers.checks()["Server store"]()
    assert finding.level == "FAULT" and "No answer" in finding.text
    monkeypatch.undo()
    Server.objects.update(url=direct.ledger.url, token="not-the-token")
    [finding] = peers.checks()["Server store"]()
    assert finding.level == "FAULT" and "token" in finding.text
    assert Server.objects.get().error == ""


@pytest.mark.slow
def test_sign_on_is_checked_at_its_issuer(settings):
    with identity_provider() as identity:
        for path, level in (("", "ok"), ("/other", "FAULT")):
            settings.OIDC = Oidc(identity.url + path, "sayso", "a-secret")
            assert [finding.level for finding in configuration.sign_on()] == [level]


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_it_names_each_fault_shows_no_secret_and_changes_nothing(product, provider, ledger):
    assert faults(doctor(product, 1)) >= {"Data folder", "Database", "Keys"}
    assert not product.data.exists()
    product.apply(declaration(provider, ledger))
    head = product.run("audit", "verify").stdout
    healthy = doctor(product, 0)
    assert "ok     Provider main" in healthy and "ok     Server store" in healthy
    assert (product.run("audit", "verify").stdout, ledger.calls, provider.requests) == (head, [], [])

    nowhere, password = f"127.0.0.1:{free_port()}", "pass-5d1e7b"
    product.apply(
        {
            "providers": [
                {
                    "name": "off",
                    "kind": "compatible",
                    "base_url": f"http://{nowhere}",
                    "api_key": password,
                    "models": ["m"],
                }
            ],
            "servers": [{"label": "gone", "url": f"http://{nowhere}/{password}?key={password}"}],
        }
    )
    product.env |= {"SAYSO_EMAIL_URL": f"smtp://a:{password}@{nowhere}", "SAYSO_EMAIL_FROM": "a@example.com"}
    said = doctor(product, 1)
    assert faults(said) == {"Mail", "Provider off", "Server gone"} and password not in said

    write_keys(file := product.data / "keys.json", new_keys())
    said = doctor(product, 1)
    assert faults(said) == {"Mail", "Keys"} and "does not belong" in said
    signing = json.loads(file.read_text())["signing"]
    file.write_text(file.read_text()[:-5])
    product.env |= {"DATABASE_URL": "", "SAYSO_DEBUG": "1"}
    (product.data / "sayso.sqlite3").write_bytes(b"not a database" * 1000)
    said = doctor(product, 1)
    assert faults(said) == {"Deployment", "Mail", "Keys", "Database"} and signing not in said


@pytest.mark.slow
def test_it_finds_a_migration_that_is_not_applied(product):
    product.env["DATABASE_URL"] = ""
    product.apply({"users": [{"username": "admin"}]})
    with closing(sqlite3.connect(product.data / "sayso.sqlite3", isolation_level=None)) as database:
        database.execute("DELETE FROM django_migrations WHERE app = 'sessions'")
    assert "Migrations not applied: 1." in doctor(product, 1)


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_on_several_machines_it_needs_redis_and_a_worker(tmp_path, provider, ledger):
    with cluster(tmp_path) as site:
        web = site.webs[0]
        web.apply(declaration(provider, ledger))
        assert faults(doctor(web, 1)) == {"Workers"}
        site.workers[0].start("worker")
        site.redis.stop()
        assert faults(doctor(web, 1)) == {"Redis"}
        site.workers[0].kill()
        site.postgresql.stop()
        assert faults(doctor(web, 1)) == {"Redis", "Database"}
