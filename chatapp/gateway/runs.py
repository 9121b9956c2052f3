"""What an agent's run adds to the gate."""

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from chatapp import live
from chatapp.accounts.models import Token
from chatapp.calls import states
from chatapp.calls.models import Call
from chatapp.calls.rechecks import WAITING
from chatapp.calls.single_calls import SingleCaller
from chatapp.gateway import contents
from chatapp.gateway.models import AgentCall
from chatapp.lib import rows
from chatapp.lib.prepared import Remembered
from chatapp.live import topics
from chatapp.servers.mcp.results import Answer
from chatapp.servers.models import Server


class AgentCaller(SingleCaller):
    def why_withdrawn(self) -> str:
        agent = live_agent.first(self.run.agent_id or 0)
        if not agent:
            return "its agent was revoked"
        if agent.client_id and not settings.AGENT_OAUTH:
            return "its agent signed in by OAuth, which is turned off"
        return "its agent's token expired" if agent.is_expired else ""

    def offers(self, server: Server) -> bool:
        return server.is_offered_to_agents and super().offers(server)

    def follow_calls(self) -> None:
        super().follow_calls()
        [state] = states.of_run(self.run.pk)
        if state != Call.State.RUNNING:  # A request goes on waiting for a call that runs.
            live.publish(topics.agent(self.run.agent_id), "changed", call=str(self.run.pk), state=state)

    def take_up_again(self, call: Call) -> bool:
        """The agent may have been told "unknown". If it repeats the call, it gets the real outcome."""
        rows.update(AgentCall, {"pk": call.pk}, owed_to=self.run.agent_id)
        return super().take_up_again(call)

    def pass_on_question(self) -> None:
        live.publish(topics.agent(self.run.agent_id), "changed", call=str(self.run.pk), state=Call.State.PENDING.value)

    def keep_answer(self, call: Call, answer: Answer, files: dict[int, str]) -> None:
        if (stored := contents.to_store(answer, files)) != contents.of_text(call.result):
            rows.update(AgentCall, {"pk": call.pk}, answer=stored)


def requesters_with_lapsed_agents() -> set[int | None]:
    """For the sweep. Nobody revoked these agents, so nothing else takes their calls out of the queue."""
    lapsed = Q(expires_at__lte=timezone.now())
    if not settings.AGENT_OAUTH:
        lapsed |= ~Q(client_id="")
    calls = Call.objects.filter(agent_id__in=Token.objects.filter(lapsed).values("pk"), state__in=WAITING)
    return set(calls.order_by().values_list("requester", flat=True))


@Remembered
def live_agent(pk: int) -> QuerySet[Token]:
    return Token.objects.filter(pk=pk)
