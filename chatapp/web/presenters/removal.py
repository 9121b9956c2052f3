"""What removing a server does, in sentences, for the dialog on its page and for the admin."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.calls.models import Call
from chatapp.servers.models import Server

MOST_NAMED = 20


def consequences(server: Server) -> list[str]:
    said = [
        _("Chats and assistants lose its tools. Its credentials, sign-ins and approvals in advance are erased."),
        _("Calls that have not been sent are withdrawn. Past calls stay, as evidence."),
        _about_sent_calls(server),
    ]
    rules = list(server.rules.all())
    if going := [rule.name for rule in rules if not rule.outlives_server]:
        words = ngettext("The rule %(names)s is deleted too.", "The rules %(names)s are deleted too.", len(going))
        said.append(words % {"names": _quoted(going)})
    masked = _quoted(server.masked_fields)
    if server.owner_id:  # Nothing is kept of a personal server.
        if masked:
            said.append(_("If you add it again, %(names)s will not be masked.") % {"names": masked})
        if server.allowed_tools is not None:
            said.append(_("If you add it again, all of its tools will be on."))
        if not server.agents:
            said.append(_("If you add it again, it will be offered to agents."))
        return said
    if staying := [rule.name for rule in rules if rule.outlives_server]:
        words = ngettext(
            "The rule %(names)s stays, and holds for any server at this address.",
            "The rules %(names)s stay, and hold for any server at this address.",
            len(staying),
        )
        said.append(words % {"names": _quoted(staying)})
    if masked:
        said.append(_("Masking stays at this address, for %(names)s.") % {"names": masked})
    if not server.agents:
        said.append(_("This address stays closed to agents."))
    if server.is_stopped:
        said.append(_("The kill switch stays on for this address."))
    if server.allowed_tools is not None:
        said.append(_("If you add it again, the tools that are off stay off."))
    return said


def _about_sent_calls(server: Server) -> str:
    calls = Call.objects.filter(server=server)
    sent = calls.filter(state=Call.State.RUNNING).count()
    # A server that holds the connection open while it asks has the call already, and goes on without an answer.
    for call in calls.filter(state=Call.State.NEEDS_INPUT):
        question = call.questions.last()
        if question and question.is_held:
            sent += 1
    if not sent:
        return _("A call that is sent before you confirm may finish.")
    words = ngettext(
        "%(count)s call was already sent, and may finish.", "%(count)s calls were already sent, and may finish.", sent
    )
    return words % {"count": sent}


def _quoted(names: list[str]) -> str:
    listed = ", ".join(f"“{name}”" for name in names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        return _("%(names)s and %(count)s more") % {"names": listed, "count": len(names) - MOST_NAMED}
    return listed
