from functools import partial

from django.apps import AppConfig

from chatapp import jobs
from chatapp.lib.threads import in_thread


class EngineConfig(AppConfig):
    name = "chatapp.engine"

    def ready(self) -> None:
        from chatapp.calls import notices
        from chatapp.calls.sending import direct, preflight
        from chatapp.chats import retention
        from chatapp.engine import advance, recovery, remote_copies, restore
        from chatapp.notifications import delivery
        from chatapp.providers import supervisor

        jobs.register("advance_turn", advance.advance_turn)
        jobs.register("send_call", direct.send_call)
        jobs.register("retry_hosted", preflight.retry_hosted)
        jobs.register("sweep", recovery.sweep)
        jobs.register("hold_if_restored", lambda _: in_thread(restore.hold_if_restored))
        jobs.register("expire_chats", retention.expire_chats)
        jobs.register("erase_copies", remote_copies.erase_copies)
        jobs.register("recover_response", recovery.recover_response)
        jobs.register("review_open_calls", recovery.review_open_calls)
        jobs.register("run_builtin_model", supervisor.run_builtin_model)
        jobs.register("compose_notices", notices.compose_notices)
        jobs.register("send_notices", partial(delivery.send_notices, is_current=notices.is_current))
