"""Running the official conformance suite, against a server or with a function of this process as the client."""

import json
import re
import shlex
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.interop import official

RELAY = Path(__file__).with_name("relay.py")
PATIENT = f"--import={(official.OURS / 'patient.mjs').as_uri()}"


@dataclass
class Scenario:
    name: str
    url: str
    context: dict
    error: str = ""  # what the client told its user, if it gave up
    checks: list = field(default_factory=list)

    @property
    def complaints(self):
        """The suite counts a warning as a failure too. It has no complaint when it skipped every check, but we do."""
        if all(check["status"] in ("SKIPPED", "INFO") for check in self.checks):
            return ["Nothing was checked"]
        faults = [check for check in self.checks if check["status"] in ("FAILURE", "WARNING")]
        return [f"{check['id']}: {check.get('errorMessage') or check['description']}" for check in faults]


def run(selection, client, folder):
    """The suite starts all its scenarios at once, and `client(scenario)` takes them one by one."""
    scenarios, log = [], folder / "suite.log"
    with socket.create_server(("127.0.0.1", 0), backlog=100) as door:
        door.settimeout(0.1)
        relay = shlex.join([sys.executable, "-I", "-S", str(RELAY), str(door.getsockname()[1])])
        options = ["--command", relay, "--timeout", "600000", "--output-dir", folder]
        with official.running(official.node("conformance", "client", *selection, *options), log) as suite:
            while suite.poll() is None:
                try:
                    connection, _ = door.accept()
                except TimeoutError:
                    continue
                with connection, connection.makefile() as message:
                    scenarios.append(Scenario(**json.load(message)))
                    client(scenarios[-1])
    assert f"({len(scenarios)} scenarios)" in log.read_text(), log.read_text()[-4000:]
    for scenario in scenarios:
        [report] = folder.glob(f"{scenario.name}-????-??-??T*/checks.json")
        scenario.checks = json.loads(report.read_text())
    return scenarios


def check_server(url, revision, folder):
    """The checks of each scenario that the revision requires or reports, by the scenario's name."""
    command = official.node("conformance", "server", "--url", url, "--requirements", revision, "--output-dir", folder)
    with official.running(command, folder / "suite.log", NODE_OPTIONS=PATIENT) as suite:
        suite.wait()
    reports = {
        re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", report.parent.name)[1]: json.loads(report.read_text())
        for report in folder.glob("*/checks.json")
    }
    assert reports, (folder / "suite.log").read_text()[-4000:]
    return reports
