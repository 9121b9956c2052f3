"""What compose.yaml and the manual have a container do, as plain processes. No Docker engine is used."""

import re
import shlex
import subprocess
import sys

import pytest
import yaml

from chatapp.lib.outbound.proxies import proxy_for
from chatapp.providers.models import Provider
from tests.fakes.proxy import Proxy
from tests.fakes.raw_mcp import StaticServer
from tests.people import declaration
from tests.product import MANAGE, Product

SERVICES = yaml.safe_load((MANAGE.parent / "compose.yaml").read_text())["services"]


@pytest.mark.parametrize("name", ["web", "worker"])
def test_local_models_are_looked_for_on_the_host_and_never_through_a_proxy(name, settings):
    variable = SERVICES[name]["environment"]["SAYSO_LOCAL_MODELS_HOST"]
    settings.LOCAL_MODELS_HOST = host = re.fullmatch(r"\$\{SAYSO_LOCAL_MODELS_HOST:-(.+)}", variable)[1]
    assert SERVICES[name]["extra_hosts"] == [f"{host}:host-gateway"]
    urls = [Provider(kind=kind).url for kind in ("ollama", "lmstudio", "llamacpp")]
    assert urls == [f"http://{host}:{port}/v1" for port in (11434, 1234, 8080)]
    assert Provider(kind="ollama", base_url="http://127.0.0.1:9/v1").url == "http://127.0.0.1:9/v1"
    assert proxy_for("http", host, 11434, {"http": "gate.test:3128"}) is None


@pytest.mark.parametrize(("status", "code"), [(200, 0), (503, 1)])
def test_the_health_check_takes_no_proxy(status, code):
    *_, script = SERVICES["web"]["healthcheck"]["test"]
    with StaticServer(status) as web, Proxy() as proxy:
        command = [sys.executable, "-c", script.replace("8000", str(web.port))]
        done = subprocess.run(command, env={"http_proxy": f"http://127.0.0.1:{proxy.port}"}, capture_output=True)
    assert (done.returncode, [each.path for each in web.requests], proxy.asked) == (code, ["/healthz"], [])


@pytest.mark.slow
def test_the_manuals_restore_reads_the_backup_from_a_pipe(product, provider, ledger, tmp_path):
    manual = (MANAGE.parent / "docs/deploying.md").read_text()
    [arguments] = re.findall(r"docker compose run --rm -T web (.+) < sayso.backup", manual)
    product.apply(declaration(provider, ledger))
    product.run("backup", tmp_path / "sayso.backup")
    (tmp_path / "new/data").mkdir(parents=True)  # A volume is there from the start.
    with Product(tmp_path / "new") as restored:
        command = [sys.executable, MANAGE, *shlex.split(arguments)]
        backup = (tmp_path / "sayso.backup").read_bytes()
        done = subprocess.run(command, env=restored.env, input=backup, capture_output=True)
    assert done.stdout.startswith(b"Restored the backup"), done.stderr
