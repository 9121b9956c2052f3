"""Telling a server's owner that tools are held."""

from django.db.models import QuerySet

from chatapp.accounts.models import User
from chatapp.calls.notices import wording
from chatapp.notifications import actions
from chatapp.notifications.models import Channel, Notice, NoticeEvent
from chatapp.servers.models import Server, Tool

REMEMBERED_OFFERS = 1000


def compose(event: NoticeEvent) -> None:
    """Once for each hold, even if the server keeps rewording the tool or goes back and forth between two wordings."""
    server = Server.objects.filter(pk=event.subject_id).first()
    if not server:
        actions.mark_told(event, [], is_over=True)
        return
    held, told = list(server.tools.exclude(offered=None)), set(event.told)
    if new := [tool for tool in held if not told & {_hold(tool), _offer(tool)}]:
        actions.tell(wording.held(server, new), _owners(server), _channels(server))
    offers = [*(fact for fact in event.told if fact.startswith("offer.")), *map(_offer, new)]
    actions.mark_told(event, [*map(_hold, held), *offers[-REMEMBERED_OFFERS:]])


def is_current(notice: Notice) -> bool:
    server = Server.objects.filter(pk=notice.data["server_id"]).first()
    if not server or not server.tools.exclude(offered=None).exists():
        return False
    return notice.channel in _channels(server) if notice.channel else notice.user in _owners(server)


def _hold(tool: Tool) -> str:
    return f"hold.{tool.pk}.{tool.version}"


def _offer(tool: Tool) -> str:
    return f"offer.{tool.pk}.{tool.version}.{tool.offered_pin[:16]}"


def _owners(server: Server) -> QuerySet[User]:
    return User.objects.filter(pk=server.owner_id) if server.owner_id else User.objects.admins()


def _channels(server: Server) -> QuerySet[Channel]:
    return Channel.objects.none() if server.owner_id else Channel.objects.filter(reviewers=None)
