from functools import partial
from typing import Any

from django.core.management import BaseCommand

from chatapp.operations.doctor import Check, Finding, configuration, in_words, note, peers, slack, start, storage


class Command(BaseCommand):
    help = "Check the settings, keys, database, providers and servers, and say what to fix. It changes nothing."
    requires_system_checks = []

    def handle(self, **_: Any) -> None:
        faults = 0
        for name, finding in _examine():
            self.stdout.write(in_words(name, finding))
            faults += finding.level == "FAULT"
        self.stdout.write(f"\nFaults: {faults}" if faults else "\nNo faults.")
        if faults:
            raise SystemExit(1)


def _examine() -> list[tuple[str, Finding]]:
    first = start(
        {
            "Settings": configuration.address,
            "Deployment": configuration.django_checks,
            "Network": configuration.network,
            "Mail": configuration.mail,
            "Slack": slack.tokens,
            "Sign-on": configuration.sign_on,
            "Data folder": storage.folder,
            "Files": storage.files,
            "Redis": storage.redis,
        }
    )
    database = list(start({"Database": storage.database}))
    is_usable = database[0][1].level == "ok"
    keys = list(start({"Keys": partial(storage.keys, is_usable)}))
    second: dict[str, Check] = {}
    if is_usable and all(finding.level == "ok" for _, finding in database):
        second |= {"Workers": storage.workers, "Integrity": storage.integrity, "Restores": storage.restores}
        second["Slack, as the server finds it"] = slack.recent_failures
    if second and all(finding.level != "FAULT" for _, finding in keys):
        second |= peers.checks()
    else:
        second["Providers and servers"] = lambda: [note("Not checked, since that needs the database and its keys.")]
    rest = start(second)
    return [*first, *database, *keys, *rest]
