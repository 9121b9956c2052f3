"""A run of one call, as a person makes by hand and an agent through the gateway."""

from chatapp import live
from chatapp.calls import states, unavailable_servers
from chatapp.calls.models import Call, Run
from chatapp.calls.runs import Caller
from chatapp.lib import rows
from chatapp.live import topics


class SingleCaller(Caller):
    def is_at_rest(self) -> bool:
        return unavailable_servers.awaits_sign_in(self.run.pk)

    def follow_calls(self) -> None:
        if not any(state in Call.OPEN for state in states.of_run(self.run.pk)):
            rows.update(Run, {"pk": self.run.pk}, is_open=False)
            if self.is_at_rest():
                unavailable_servers.stop_waiting(self.run.pk)

    def take_up_again(self, call: Call) -> bool:
        rows.change(self.run, is_open=True)
        return True

    def redraw(self) -> None:
        live.publish(topics.user(self.run.requester_id), "calls")
