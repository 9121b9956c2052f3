from django.apps import AppConfig
from django.db.models.signals import post_migrate

from chatapp.lib.sqlite import statistics


class CallsConfig(AppConfig):
    name = "chatapp.calls"
    label = "approvals"  # Backups name their migrations by this label.

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.by_hand import HandCaller
        from chatapp.calls.models import Run
        from chatapp.calls.review import trigrams

        runs.CALLERS[Run.Kind.HAND] = HandCaller
        post_migrate.connect(trigrams.install, sender=self)
        post_migrate.connect(statistics.install, sender=self)
