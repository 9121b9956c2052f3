from django.apps import AppConfig
from django.db.models.signals import post_migrate

from chatapp import jobs
from chatapp.lib.sqlite import statistics
from chatapp.lib.threads import in_thread


class CallsConfig(AppConfig):
    name = "chatapp.calls"
    label = "approvals"  # Backups name their migrations by this label.

    def ready(self) -> None:
        from chatapp.calls import runs
        from chatapp.calls.by_hand import HandCaller
        from chatapp.calls.models import Run
        from chatapp.calls.review import actions, trigrams

        runs.register(Run.Kind.HAND, HandCaller)
        jobs.register("review_calls_of", lambda user_id: in_thread(actions.review_calls_of, int(user_id)))
        post_migrate.connect(trigrams.install, sender=self)
        post_migrate.connect(statistics.install, sender=self)
