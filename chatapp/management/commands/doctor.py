from typing import Any

from django.core.management import BaseCommand

from chatapp.operations import doctor


class Command(BaseCommand):
    help = "Check the settings, keys, database, providers and servers, and say what to fix. It changes nothing."
    requires_system_checks = []

    def handle(self, **_: Any) -> None:
        faults = 0
        for name, finding in doctor.examine():
            self.stdout.write(doctor.in_words(name, finding))
            faults += finding.level == "FAULT"
        self.stdout.write(f"\nFaults: {faults}" if faults else "\nNo faults.")
        if faults:
            raise SystemExit(1)
