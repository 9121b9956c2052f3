from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_delete

from chatapp.lib.sqlite import statistics


class CallsConfig(AppConfig):
    name = "chatapp.calls"
    label = "approvals"  # Backups name their migrations by this label.

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.models import Run
        from chatapp.calls.review import trigrams
        from chatapp.calls.single_calls import SingleCaller

        runs.CALLERS[Run.Kind.HAND] = SingleCaller
        pre_delete.connect(runs.close_runs_of, sender="accounts.User")
        post_migrate.connect(trigrams.install, sender=self)
        post_migrate.connect(statistics.install, sender=self)
