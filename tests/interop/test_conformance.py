"""The official MCP conformance suite in client mode, through the product's client layer."""

import re
from pathlib import Path

import pytest

from chatapp.accounts.models import User
from tests.interop.conformance import suite
from tests.interop.conformance.driver import Driver

# The first run installs the suite.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]

PAGE = Path(__file__).parents[2] / "docs/servers.md"
SCENARIOS = {"2025-03-26": 2, "2025-11-25": 19, "2026-07-28": 33}
NOT_PASSED = {
    "auth/client-credentials-basic",
    "auth/client-credentials-jwt",
    "auth/dpop",
    "auth/dpop-nonce",
    "auth/enterprise-managed-authorization",
    "auth/wif-jwt-bearer",
    "sep-2640-client-no-prefetch",
    "sep-2640-client-verify-digest",
    "sep-2640-client-verify-frontmatter",
    "sep-2640-client-verify-size",
}
UNTRACED = "could not be traced to the sign-in service"
# Here a client has to give up, and the person should read why. Everywhere else each call has to succeed.
REFUSALS = {
    "auth/scope-retry-limit": "asks for a sign-in",
    "auth/resource-mismatch": "a token that is meant for another address",
    "auth/iss-supported-missing": UNTRACED,
    "auth/iss-wrong-issuer": UNTRACED,
    "auth/iss-unexpected": UNTRACED,
    "auth/iss-normalized": UNTRACED,
    "auth/metadata-issuer-mismatch": UNTRACED,
}


@pytest.fixture
def run(direct, tmp_path):
    admin = User.objects.get(username="admin")
    return lambda *options: suite.run(options, lambda scenario: direct.run(Driver(scenario, admin).play()), tmp_path)


def faults(scenarios):
    found = {}
    for scenario in scenarios:
        refusal = REFUSALS.get(scenario.name)
        ends_well = refusal in scenario.error if refusal else not scenario.error
        if scenario.complaints or not ends_well:
            found[scenario.name] = [*scenario.complaints, f"Sayso said: {scenario.error}"]
    return found


@pytest.mark.parametrize("revision", SCENARIOS)
def test_every_scenario_of_a_revision_passes(run, revision):
    scenarios = run("--suite", "all", "--spec-version", revision)
    assert (faults(scenarios), len(scenarios)) == ({}, SCENARIOS[revision])


def test_only_the_listed_extensions_do_not_pass(run):
    # The suite called `extensions` leaves four of them out, and no option selects them by themselves.
    scenarios = run("--suite", "all")
    assert faults(scenarios).keys() == NOT_PASSED


def test_the_docs_give_the_same_results():
    counts = re.findall(r"(\d+) for (?:revision )?(\d{4}-\d\d-\d\d)", " ".join(PAGE.read_text().split()))
    assert {revision: int(count) for count, revision in counts} == SCENARIOS
