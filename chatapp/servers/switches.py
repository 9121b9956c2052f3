"""Which of a server's tools are on. Only changes are sent, so a stale page cannot undo someone else's."""

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.servers.actions import save_server
from chatapp.servers.models import Server


@locks.policy()
def flip(server: Server, switches: dict[str, bool], actor: User) -> None:
    """Once any tool is off, tools that appear later start off."""
    server.refresh_from_db()
    listed = set(server.tools.values_list("name", flat=True))
    if unknown := sorted(switches.keys() - listed):
        raise Refused(
            _("“%(label)s” has no tool “%(unknown)s”.") % {"label": server.label, "unknown": unknown[0][:128]}
        )
    off = {name for name, is_on in switches.items() if not is_on}
    if off or server.allowed_tools is not None:
        before = listed if server.allowed_tools is None else set(server.allowed_tools)
        server.allowed_tools = sorted((before | switches.keys()) - off)
        save_server(server, actor)


@locks.policy()
def choose(server: Server, preset: str, actor: User) -> None:
    """`all`, or `reads`: the tools that the server says only read."""
    if preset not in ("all", "reads"):
        raise Refused(_("The preset is “all” or “reads”."))
    server.refresh_from_db()
    # What a held tool claimed may be the very thing that changed.
    reads = sorted(tool.name for tool in server.tools.all() if tool.claims_read_only and not tool.is_held)
    server.allowed_tools = None if preset == "all" else reads
    save_server(server, actor)
