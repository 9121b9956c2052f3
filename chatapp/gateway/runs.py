"""What an agent's run adds to the gate."""

from django.db.models import QuerySet

from chatapp import live
from chatapp.accounts.models import Token
from chatapp.calls.by_hand import HandCaller
from chatapp.lib.prepared import Remembered
from chatapp.live import topics
from chatapp.servers.models import Server


class AgentCaller(HandCaller):
    def why_withdrawn(self) -> str:
        agent = _agent.first(self.run.agent_id or 0)
        if not agent:
            return "its agent was revoked"
        return "its agent's token expired" if agent.is_expired else ""

    def offers(self, server: Server) -> bool:
        return server.is_offered_to_agents and super().offers(server)

    def redraw(self) -> None:
        super().redraw()
        live.publish(topics.run(self.run.pk), "changed")


@Remembered
def _agent(pk: int) -> QuerySet[Token]:
    return Token.objects.filter(pk=pk)
