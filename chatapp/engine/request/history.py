"""The `input` of a request: only what is new if the provider still holds the rest, otherwise the whole branch.

An approval that has not run yet is a loaded call. It goes out only for the calls in `sending`, which the gate has just
claimed. Any other approval goes out with the provider's report of its result, or as a plain function call.
"""

from dataclasses import dataclass
from functools import cached_property

from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.engine.request.answers import answer_for
from chatapp.engine.request.inputs import Inputs
from chatapp.engine.request.provider_tools import ReplayedItems
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib.data import Data

Reuse = Response.Reuse


@dataclass
class History:
    turn: Turn
    toolset: Toolset
    sending: set[Call]
    is_new: bool  # the turn has no response yet
    may_chain: bool

    def __post_init__(self) -> None:
        self._setup = self.toolset.setup
        self._replayed = ReplayedItems(self.turn, self.toolset)
        self._inputs = Inputs(self.turn, self.toolset.model.provider)

    def continuation(self) -> Data | None:
        last, unseen = self._last_response
        if not last or not self._can_continue(last):
            return None
        new = [*self._answers(last), *(_message("user", self._inputs.message(turn)) for turn in unseen)]
        return {"previous_response_id": last.remote_id, "input": new}

    def replay(self, skip: int) -> list[list[Data]]:
        """The items of each turn, without the first `skip` turns."""
        if self.is_new and not self.turn.parent_id:
            return [[_message("user", self._inputs.message(self.turn))]][skip:]
        return [self._replay(turn) for turn in Turn.objects.whole().leading_to(self.turn)[skip:]]

    @cached_property
    def _last_response(self) -> tuple[Response | None, list[Turn]]:
        """The newest of this branch, and the turns that began after it. Chaining reads no more of the chat."""
        unseen, turn = ([self.turn], self.turn.parent) if self.is_new else ([], self.turn)
        while turn:
            if last := turn.responses.prefetch_related("items", "proposals").last():
                return last, unseen[::-1]
            unseen.append(turn)
            turn = turn.parent
        return None, []

    def _can_continue(self, last: Response) -> bool:
        if not self.may_chain or last.reuse != Reuse.CHAIN or not self.toolset.stores or not self._fits(last):
            return False
        # The provider's copy is out of date if an earlier call has been settled, or answered late, since.
        since = Call.objects.filter(run__chat_id=self.turn.conversation_id, finished_at__gt=last.started_at)
        return not since.exclude(proposal__response=last).exclude(proposal__sent_in=last).exists()

    def _fits(self, response: Response) -> bool:
        """Whether its items can go back as they are."""
        calls = response.calls
        hosted = [call for call in calls if call.hosted and call not in self.sending]
        if response.reuse == Reuse.PLAIN or any(call.server_label not in self.toolset.hosted for call in hosted):
            return False
        if any(call.failure_layer == "model" and not call.hosted for call in calls):
            return False  # some servers fail on any history that holds malformed arguments
        ids = [item.data.get("call_id") for item in response.items.all() if item.data.get("type") == "function_call"]
        if not all(ids) or len(set(map(str, ids))) < len(ids):
            return False  # LM Studio can give a call no id, and then refuses the answer to it
        if any(call.started_at and not call.proposal.report for call in hosted):
            return False
        return response.setup == self._setup or bool(self.sending.intersection(calls))

    def _replay(self, turn: Turn) -> list[Data]:
        items = [_message("user", self._inputs.message(turn))]
        kept = turn.kept_responses
        for response in turn.responses.all():
            if self._fits(response):
                items += self._replayed.items(response)
                items += self._answers(response)
                continue
            items += self._replayed.plain_steps(response)
            # Text that broke off is left out when it is being asked for again. What ran is never left out.
            is_said = response.state == Response.State.COMPLETE or (response in kept and turn != self.turn)
            items += self._replayed.plain_text(response) if response.text and is_said else []
            items += self._plain_calls(response)
        return items

    def _answers(self, response: Response) -> list[Data]:
        asked = {item.pk: item.data for item in response.items.all()}
        return [item for call in response.calls for item in self._answer(call, asked[call.proposal.item_id])]

    def _answer(self, call: Call, asked: Data) -> list[Data]:
        if not call.hosted:
            return [self._output(call, asked.get("call_id"))]
        approval = {"type": "mcp_approval_response", "approval_request_id": asked.get("id")}
        if call in self.sending:
            return [{**approval, "approve": True}]
        if call.proposal.report:
            return [{**approval, "approve": True}, call.proposal.report.data]
        return [{**approval, "approve": False, "reason": answer_for(call)}]

    def _plain_calls(self, response: Response) -> list[Data]:
        items: list[Data] = []
        for call in response.calls:
            if call in self.sending:
                asked = call.proposal.item.data
                items += [asked, *self._answer(call, asked)]
                continue
            call_id, name = f"call_{call.pk.hex}", function_name(call.server_label, call.tool)
            items.append(
                {
                    "type": "function_call",
                    "call_id": call_id,
                    "name": name,
                    "arguments": call.proposed_json or call.arguments_json,
                }
            )
            items.append(self._output(call, call_id))
        return items

    def _output(self, call: Call, call_id: object) -> Data:
        return {"type": "function_call_output", "call_id": call_id, "output": self._inputs.output(call)}


def _message(role: str, content: str | list[Data]) -> Data:
    return {"type": "message", "role": role, "content": content}
