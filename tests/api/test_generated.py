"""Schemathesis against the real server: no request gets a 500, or an answer that the OpenAPI document does not state.

Most generated bodies are refused at the door. So each request is also tried as a valid one in which a single value is
awkward, which reaches the database and the servers.
"""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.api import confined
from tests.api.seeds import QUERIES, Seeds
from tests.fakes.asking import AskingLedger
from tests.fakes.library import Library
from tests.fakes.provider import FakeProvider
from tests.fakes.raw_mcp import RawServer
from tests.people import READS, Person, declaration
from tests.product import Product
from tests.recipes.listings import FILES

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

EXAMPLES = int(os.environ.get("API_EXAMPLES", 3))  # for each operation, person and mode
CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
AWKWARD = {
    str: ["a\0b", "a\ud800b"],
    int: [10**30, -(2**31) - 1, float("nan")],
    "date": ["0001-01-01", "9999-12-31"],
    "month": ["0000-01", "9999-12"],
}


def spoilt(value, key=""):
    """Each copy of a JSON value in which one text, number or key is awkward."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (value | {name: each} for each in spoilt(inner, name))
        yield from (value | {name: next(iter(value.values()), "")} for name in AWKWARD[str][:2] if key)
    elif isinstance(value, list):
        yield from ([each] for each in spoilt(value[0] if value else ""))
    else:
        yield from AWKWARD.get(type(value), [])
        yield from AWKWARD.get({"since": "date", "until": "date"}.get(key, key), [])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        provider, ledger, library = map(stack.enter_context, (FakeProvider(), AskingLedger(), Library()))
        product = stack.enter_context(Product(tmp_path_factory.mktemp("generated")))
        wiki = {"label": "wiki", "url": library.url + "?wiki", "per_user": True}
        files = stack.enter_context(RawServer({None: {"tools": FILES}}))
        servers = [wiki, {"label": "files", "url": files.url}]
        declared = declaration(provider, ledger, rules=[READS], servers=servers)
        product.apply(declared | {"users": [user | {"private_addresses": True} for user in declared["users"]]})
        product.entry = Path(confined.__file__)
        fakes = (provider, ledger, library, files)
        product.env["FAKE_PORTS"] = " ".join(str(urlsplit(fake.origin).port) for fake in fakes)
        yield SimpleNamespace(product=product.start(), provider=provider, ledger=ledger, library=library)


class Trial:
    """One person's requests, and the faults that they met."""

    def __init__(self, site, username, client):
        site.product.run("token", username)  # the oldest, to be revoked
        client.headers.update(site.product.authorization(username))
        person = Person(lambda method, path, body: client.request(method, path, json=body), lambda *_: None)
        person._wait = (colleague := site.product.person("outsider"))._wait
        self.client, self.faults, self.accepted, self.sent = client, {}, set(), 0
        self.seeds = Seeds(username, person, colleague, lambda: self._upload().json()["id"], site)
        assert self.seeds.own_server

    def run(self, operation):
        self.method, self.path = operation.method.upper(), operation.path.removeprefix("/api/v1/")
        self.name, self.pk = f"{self.method} {self.path}", None
        plain = operation.Case(path_parameters={"id": 1})
        for mode in schemathesis.GenerationMode:
            self._generate(operation, mode)
        for query in spoilt(QUERIES.get(self.path, {})):
            self._send(plain, query, None)
        if "{id}" in self.path:
            self._send(plain, {}, self._valid(), pk=10**30)
        for position, _ in enumerate(spoilt(self._valid())):
            self._send(plain, {}, list(spoilt(self._valid()))[position])
        self._send(plain, QUERIES.get(self.path, {}), self._valid())

    def _generate(self, operation, mode):
        has_input = operation.body or operation.query or operation.headers
        if not has_input:
            return

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def send(case):
            if case.media_type == "multipart/form-data":
                file = case.body.get("file") if isinstance(case.body, dict) else None
                self._check(case, self._upload(getattr(file, "data", b"")), file)
            else:
                body = case.body if isinstance(case.body, dict | list | str | int | float) else None
                self._send(case, case.query or {}, body)

        send()

    def _subject(self):
        self.pk = self.pk or ("{id}" in self.path and self.seeds.subject(self.path))
        return self.pk

    def _valid(self):
        return self.seeds.body(self.name, self._subject())

    def _upload(self, content=b"Notes"):
        request = self.client.build_request("POST", "attachments", files={"file": ("notes.txt", content)})
        request.read()  # Schemathesis looks at it afterwards
        return self.client.send(request)

    def _send(self, case, query, body, pk=None):
        body = self.seeds.pin(self.name, body)
        url = f"{self.path.format(id=pk or self._subject())}?{urlencode(query, doseq=True, errors='surrogatepass')}"
        reply = self.client.request(self.method, url, content=None if body is None else json.dumps(body))
        self._check(case, reply, (query, body))
        is_used_up = self.path.startswith(("calls/", "turns/")) or self.path.endswith(("/messages", "/shares"))
        if reply.is_success and self.method == "POST" and is_used_up:
            self.pk = None

    def _check(self, case, reply, sent):
        self.sent += 1
        if reply.is_success:
            self.accepted.add(self.name)
        try:
            case.validate_response(reply, checks=CHECKS)
        except FailureGroup as group:
            kinds = ", ".join(failure.title for failure in group.exceptions)
            self.faults.setdefault(f"{self.name}: {reply.status_code} {kinds}", []).append(ascii(sent)[:300])


@pytest.mark.parametrize("username", ["support", "admin"])
def test_no_request_gets_a_500_or_an_answer_that_is_not_stated(site, username):
    schema = schemathesis.openapi.from_dict(
        httpx.get(f"{site.product.url}/api/v1/openapi.json", trust_env=False).json()
    )
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    with httpx.Client(base_url=f"{site.product.url}/api/v1/", trust_env=False, timeout=60) as client:
        trial = Trial(site, username, client)
        # Those that change what the seeds need come last.
        for operation in sorted(
            operations, key=lambda each: (each.path.endswith("kill-switch"), "servers/" in each.path)
        ):
            trial.run(operation)
    print(f"{trial.sent} requests. Accepted: {len(trial.accepted)} of {len(operations)} operations.")
    print(sorted({f"{each.method.upper()} {each.path[8:]}" for each in operations} - trial.accepted))
    assert not trial.faults, json.dumps(trial.faults, indent=1)
    assert confined.REFUSAL not in site.product.output
    assert "Traceback" not in site.product.output, site.product.output
    may_miss = 8 if username == "admin" else 12  # Only admins can use recipes, and try previews.
    assert len(trial.accepted) >= len(operations) - may_miss, "the seeds no longer reach most operations"


def test_the_confined_process_cannot_reach_a_server_that_is_not_listed(tmp_path, provider, ledger):
    with Product(tmp_path) as product:
        product.apply(declaration(provider, ledger))
        product.entry, product.env["FAKE_PORTS"] = Path(confined.__file__), ""
        assert product.start().person("support").ask()["error"]
        assert confined.REFUSAL in product.output
    assert provider.requests == ledger.calls == []
