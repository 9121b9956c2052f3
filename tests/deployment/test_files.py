"""The Dockerfile and the compose file, as far as they can be checked without a Docker engine."""

import re

import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands, load_command_class

from chatapp.lib.environment import check_redis_url, database_settings
from tests.product import MANAGE

ROOT = MANAGE.parent


def test_the_image_has_what_the_package_needs_and_does_not_run_as_root():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") for name in line.split()[1:-1]}
    assert copied == set(re.findall(r"(?m)^!(.*)", (ROOT / ".dockerignore").read_text()))
    assert [name for name in copied if not (ROOT / name).exists()] == []
    assert [line for line in lines if line.startswith("USER")] == ["USER sayso"]


@pytest.mark.parametrize("name", ["web", "worker"])
def test_each_service_has_a_real_command_and_names_the_services_that_exist(name):
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    command, *arguments = services[name]["command"]
    load_command_class(get_commands()[command], command).create_parser("sayso", command).parse_args(arguments)
    variables = {key: re.sub(r"\$\{.*?}", "x", value) for key, value in services[name]["environment"].items()}
    hosts = {database_settings(variables["DATABASE_URL"], ROOT)["HOST"], variables["REDIS_URL"].split("/")[2][:-5]}
    assert hosts == set(services[name]["depends_on"]) <= set(services)
    check_redis_url(variables["REDIS_URL"])
    assert services[name]["env_file"] == [{"path": ".env", "required": False}]  # or no other setting could reach it
    assert ".env" in (ROOT / ".gitignore").read_text().split()


@pytest.mark.parametrize("url", ["mysql://host/sayso", "postgresql://host", "postgres://a:p#ss@host/db", "sayso.db"])
def test_a_database_address_that_cannot_work_is_refused_without_being_repeated(url):
    with pytest.raises(ImproperlyConfigured, match=r"^DATABASE_URL must look like") as refusal:
        database_settings(url, ROOT)
    assert url not in str(refusal.value)


@pytest.mark.parametrize("url", ["redis://:p#ss@host", "redis://:12/34@host", "redis://host:port", "host:6379"])
def test_a_redis_address_that_cannot_work_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match=r"^REDIS_URL must look like"):
        check_redis_url(url)
