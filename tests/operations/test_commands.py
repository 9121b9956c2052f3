"""The real commands, in processes of their own."""

import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.fakes.provider import Say
from tests.people import PASSWORD, answer, eventually
from tests.ports import free_port
from tests.product import MANAGE, Product

pytestmark = [pytest.mark.slow, pytest.mark.database]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Product(tmp_path_factory.mktemp("commands")) as product:
        product.migrates = True
        yield product.start()


def failure(product, *arguments):
    done = product.run(*arguments, check=False)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False), done.stderr
    return done.stderr


def test_serve_prints_a_link_that_makes_the_first_admin_once(running):
    link = eventually(lambda: re.search(r"http://\S+/setup/\S+", running.output))[0]
    with httpx.Client(base_url=running.url, trust_env=False) as browser:
        assert browser.get(link).status_code == 200
        form = {"password1": PASSWORD, "password2": PASSWORD, "csrfmiddlewaretoken": browser.cookies["sayso_csrf"]}
        assert browser.post(link, data={**form, "username": "admin"}).status_code == 302
        statuses = [browser.get(path).status_code for path in ("/admin/", "/healthz", "/static/js/app.js", link)]
        assert statuses == [200, 200, 200, 404]
        assert "DEBUG" not in browser.get("/nothing").text


def test_a_second_serve_on_the_same_data_is_refused(running):
    assert "already running" in failure(running, "serve", "--port", str(free_port()))


def test_a_busy_port_is_named(product):
    with socket.create_server(("127.0.0.1", product.port)):
        assert f"port {product.port}" in failure(product, "serve", "--port", str(product.port))


def test_apply_and_token_work_beside_a_running_server(running):
    assert running.apply({"users": [{"username": "support"}]}).stdout == "user support: created\n"
    printed = running.run("token", "Support").stdout
    assert re.fullmatch(r"sayso_[\w-]+\n", printed)
    headers = {"Authorization": f"Bearer {printed.strip()}"}
    assert httpx.get(f"{running.url}/api/v1/conversations", headers=headers, trust_env=False).json()["items"] == []


def test_a_dry_run_says_so_and_leaves_nobody_to_give_a_token(running):
    (file := running.folder / "draft.yaml").write_text("users: [{username: outsider}]")
    assert "nothing was changed" in running.run("apply", file, "--dry-run").stdout
    assert "no active user “outsider”" in failure(running, "token", "outsider")


def test_a_file_that_is_not_there_is_named(running):
    assert "nothing.yaml was not applied" in failure(running, "apply", running.folder / "nothing.yaml")


@pytest.mark.parametrize(
    ("name", "value"),
    [("SAYSO_URL", "sayso.example"), ("SAYSO_URL", "https://say so.example"), ("SAYSO_CALL_TIMEOUT", "soon")],
)
def test_a_bad_setting_is_named(product, name, value):
    product.env[name] = value
    assert name in failure(product, "token", "admin")


def test_a_database_without_its_keys_is_not_given_new_ones(product):
    product.data.mkdir()
    (product.data / "sayso.sqlite3").touch()
    assert "keys.json is missing" in failure(product, "token", "admin")


def test_a_public_https_address_is_trusted_and_makes_cookies_secure(product):
    product.env["SAYSO_URL"] = " HTTPS://Sayso.example:443/ "
    names = "DEBUG, SESSION_COOKIE_SECURE, CSRF_COOKIE_SECURE, CSRF_TRUSTED_ORIGINS, ALLOWED_HOSTS[-1]"
    script = f"from chatapp.settings import *; print({names})"
    printed = subprocess.check_output([sys.executable, "-c", script], env=product.env, cwd=MANAGE.parent, text=True)
    assert printed == "False True True ['https://sayso.example'] sayso.example\n"


def test_the_credentials_of_the_file_storage_are_among_what_logs_mask(product):
    options = '{"bucket_name": "sayso-files", "secret_key": "storage-secret-1"}'
    product.env["SAYSO_FILE_STORAGE"] = f'{{"BACKEND": "some.Storage", "OPTIONS": {options}}}'
    script = "from chatapp.settings import SECRETS; print('storage-secret-1' in SECRETS, 'sayso-files' in SECRETS)"
    printed = subprocess.check_output([sys.executable, "-c", script], env=product.env, cwd=MANAGE.parent, text=True)
    assert printed == "True False\n"


def test_a_key_and_a_base_url_in_the_environment_make_a_first_provider(product, provider):
    product.env |= {"OPENAI_API_KEY": provider.api_key, "OPENAI_BASE_URL": f"{provider.base_url}/"}
    product.apply({"users": [{"username": "admin", "admin": True}]})
    provider.script(Say("Hello."))
    chat = product.start().person("admin").ask("Hi")
    assert (chat["model"], answer(chat)) == ("openai/gpt-4.1", "Hello.")
    assert [text for text in ("/setup/", provider.api_key, "Traceback") if text in product.output] == []


def test_a_blank_setting_counts_as_unset(product):
    names = set(re.findall(r"SAYSO_[A-Z_]+", (MANAGE.parent / "chatapp/settings.py").read_text())) - {"SAYSO_DATA_DIR"}
    product.env |= dict.fromkeys(names, " ")
    script = "from django.conf import settings; print(settings.RETENTION_DAYS, settings.MAX_CALLS_PER_TURN)"
    assert product.run("shell", "--no-imports", "-c", script).stdout.split() == ["0", "40"]


def test_a_mistyped_data_folder_does_not_become_an_installation(product):
    for command in (["token", "admin"], ["reindex"], ["reset2fa", "admin"], ["changepassword", "admin"]):
        assert "There is no database" in failure(product, *command)
    assert "There is no database" in failure(product, "keys", "status")


def test_a_command_that_reaches_no_server_does_not_wait_for_the_mcp_sdk(product):
    product.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = re.findall(r"^import time:.*\| +(\S+)$", product.run("token", "--help").stderr, re.MULTILINE)
    assert "django.db" in imported and "mcp" not in imported


def test_serve_holds_more_connections_than_its_shell_would_allow(product):
    product.entry = product.folder / "limited.py"
    product.entry.write_text(
        "import resource; from chatapp.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1])); main()"
    )
    product.start()
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(socket.create_connection(("127.0.0.1", product.port), timeout=10))
        assert httpx.get(f"{product.url}/healthz", trust_env=False, timeout=10).status_code == 200
