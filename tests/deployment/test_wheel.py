"""Sayso as pip installs it, run from outside the checkout."""

import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import httpx
import pytest

from tests.fakes.provider import Say
from tests.people import READS, answer, eventually
from tests.product import MANAGE
from tests.upgrade.team import call_tool

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]  # pip downloads the build backend
ROOT = MANAGE.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A new environment with the wheel. It borrows this one's dependencies, but not its link to the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    subprocess.run([*pip, "--python", folder / "bin/python", "install", "--no-deps", wheel], check=True)
    (packages(folder) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder


@pytest.fixture
def installed(product, prefix, provider, monkeypatch):
    monkeypatch.chdir(product.folder)
    monkeypatch.setattr(sys, "executable", str(prefix / "bin/python"))
    product.entry = prefix / "bin/sayso"
    product.env.pop("PYTHONPATH", None)
    product.env |= {"OPENAI_API_KEY": provider.api_key, "OPENAI_BASE_URL": provider.base_url}
    return product


def packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path) for path in paths if "__pycache__" not in path.parts}


def enter(product, link):
    """Opens the page and every static file that it names."""
    with httpx.Client(base_url=product.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
        page = browser.get(link).raise_for_status().text
        statuses = {browser.get(path).status_code for path in re.findall(r'"(/static/[^"]+)"', page)}
    assert statuses == {200}
    return page


def test_it_holds_every_module_template_and_static_file_and_their_licences(prefix):
    assets = {f"{folder}/{name}" for folder in ("templates", "static") for name in files_in(ROOT / folder)}
    assert files_in(packages(prefix) / "chatapp") == files_in(ROOT / "chatapp") | assets
    vendored = {f"static/vendor/{folder.name}/LICENSE" for folder in (ROOT / "static/vendor").iterdir()}
    assert files_in(next(packages(prefix).glob("sayso-*.dist-info/licenses"))) == {"LICENSE", *vendored}


def test_the_command_names_its_version(installed):
    assert (
        subprocess.check_output([installed.entry, "--version"], env=installed.env, text=True).strip()
        == PROJECT["version"]
    )


def test_serve_migrates_serves_its_pages_answers_and_passes_an_agents_call_on(installed, provider, ledger):
    installed.migrates = True
    installed.start()
    link = eventually(lambda: re.search(r"http\S+/setup/\S+", installed.output))[0]
    assert 'name="password1"' in enter(installed, link)
    store = {"label": "store", "url": ledger.url, "mode": "direct", "token": ledger.token}
    installed.apply({"users": [{"username": "support"}], "servers": [store], "rules": [READS]})
    provider.script(Say("Hello."))
    assert answer(installed.person("support").ask("Hi")) == "Hello."

    secret = installed.run("token", "support", "--scope", "tools", "--name", "Script").stdout.strip()
    with httpx.Client(base_url=installed.url, trust_env=False, timeout=60) as http:
        assert call_tool(http, secret, "store__get_order", {"order_id": 7})["text"] == "Order 7 totals 640.00"
    assert ledger.calls == [("get_order", {"order_id": 7})]


def test_the_demo_starts_with_its_store_and_a_waiting_call(installed):
    installed.start("demo")
    link = eventually(lambda: re.search(r"http\S+/finance-1/", installed.output))[0]
    assert "refund_order" in enter(installed, link)
