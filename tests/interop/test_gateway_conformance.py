"""The official MCP conformance suite in server mode, through the gateway."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import yaml

from tests.interop.agents.clients import new_token
from tests.interop.conformance import suite
from tests.interop.conformance.fixture import CONTENTS, Fixture, TokenRelay
from tests.people import PASSWORD
from tests.product import Product

# The first run installs the suite.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]

EXPECTED = yaml.load(Path(suite.__file__).with_name("expected_failures.yaml").read_text(), yaml.BaseLoader)
SCENARIOS = {"2025-11-25": 33, "2026-07-28": 50}
RESULTS = {
    "tools-call-simple-text": "test_simple_text",
    "tools-call-error": "test_error_handling",
    "tools-call-with-progress": "test_tool_with_progress",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Fixture() as fixture, Product(tmp_path_factory.mktemp("gateway")) as product:
        product.apply(
            {
                "users": [{"username": "support", "password": PASSWORD}],
                "servers": [{"label": "fixture", "url": f"{fixture.origin}/mcp", "mode": "direct"}],
                "rules": [{"name": "Everything", "server": "fixture", "tool": "*", "effect": "allow"}],
            }
        )
        with TokenRelay(product.start().url, new_token(product, "Conformance")) as relay:
            yield f"{relay.origin}/mcp/fixture"


@pytest.fixture(scope="module", params=SCENARIOS)
def revision(request):
    return request.param


@pytest.fixture(scope="module")
def reports(url, revision, tmp_path_factory):
    return suite.check_server(url, revision, tmp_path_factory.mktemp(revision))


def test_only_the_listed_scenarios_and_checks_fail(reports, revision):
    faults = {
        f"{scenario}:{check['id']}": check.get("errorMessage") or check["description"]
        for scenario, checks in reports.items()
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
    }
    excused = set()
    for entry in (entry for entries in EXPECTED[revision].values() for entry in entries):
        pattern, _, check = entry.partition(":")
        scenarios = [name for name in reports if fnmatchcase(name, pattern)]
        assert scenarios, f"There is no {entry}"
        for scenario in scenarios:
            failed = {fault for fault in faults if fnmatchcase(fault, f"{scenario}:{check or '*'}")}
            assert failed, f"{scenario} passes, though {entry} is listed"
            excused |= failed
    assert {fault: why for fault, why in faults.items() if fault not in excused} == {}
    assert len(reports) == SCENARIOS[revision]


def test_the_results_are_the_servers_own(reports):
    """These scenarios would also accept any refusal in Sayso's words."""
    for scenario, tool in RESULTS.items():
        [check] = [check for check in reports[scenario] if check["id"] == scenario]
        assert check["details"]["result"]["content"] == CONTENTS[tool]
