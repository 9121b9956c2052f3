"""The admins' switches: the kill switch, and the limits on personal servers."""

from django.db.models import QuerySet

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.prepared import Remembered
from chatapp.live import topics
from chatapp.servers.models import Controls, RemovedServer, Server

ALL_STOPPED = "An admin has stopped all tools."
STOPPED = "An admin has stopped this server."


@Remembered
def _stopped() -> QuerySet[Server]:
    return Server.objects.filter(is_stopped=True)


def why_off(server: Server) -> str:
    """Why nothing may be sent to this server now, or "" if it may."""
    controls = Controls.current()
    if controls.all_stopped:
        return ALL_STOPPED
    # Like a deny rule, the switch follows the address.
    if any(stopped.governed_endpoints & server.endpoints for stopped in _stopped()):
        return STOPPED
    if server.owner_id and any(removed.is_stopped for removed in RemovedServer.at(server.endpoints)):
        return STOPPED
    return controls.why_not(server)


@locks.policy()
def set_stopped(server: Server | None, stopped: bool, actor: User) -> None:
    """The kill switch, for one server or for all. A call that was already sent runs to its end."""
    subject = server or Controls.current()
    field = "is_stopped" if server else "all_stopped"
    setattr(subject, field, stopped)
    subject.save(update_fields=[field])
    record(f"{'server' if server else 'tools'}.{'stopped' if stopped else 'resumed'}", subject, actor)
    _changed()


@locks.policy()
def save_controls(controls: Controls, actor: User | None) -> None:
    controls.full_clean()
    controls.save(update_fields=["personal_servers", "personal_hosts", "sensitive_fields"])
    record(
        "controls.saved",
        controls,
        actor,
        personal_servers=controls.personal_servers,
        personal_hosts=digest(controls.personal_hosts),
        sensitive_fields=digest(controls.sensitive_fields),
    )
    _changed()


def _changed() -> None:
    jobs.enqueue("review_open_calls")
    live.publish(topics.MODELS, "models")
