"""The `input` of a request: only what is new if the provider still holds the rest, otherwise the whole branch.

An approval that has not run yet is a loaded call. It goes out only for the calls in `sending`, which the gate has just
claimed. Any other approval goes out with the provider's report of its result, or as a plain function call.
That matters because OGX never uses an approval up, and does not pass a denial on to the model.

The provider's own tools go back as plain function calls too, except a search while the provider still has that tool.
"""

import json
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from chatapp.calls.answers import answer_for
from chatapp.calls.models import Call
from chatapp.chats.models import Attachment, Item, Response, Turn
from chatapp.chats.models.turns import branch_to, turns_of
from chatapp.chats.steps import TOOLS, Step, step_of
from chatapp.chats.traces.models import Exchange
from chatapp.engine.request import late_outcomes
from chatapp.engine.request.inputs import Content, Inputs, encode_files, with_files
from chatapp.engine.toolset import Toolset, function_name
from chatapp.lib.data import Data, as_objects
from chatapp.lib.prepared import Prepared
from chatapp.lib.related import prefetch

Reuse = Response.Reuse
LARGEST_IMAGE = 10_000_000
_REPLAYED = {"message", "reasoning", "function_call", "mcp_list_tools", "mcp_approval_request"}


@Prepared
def _newest_response(turn: Turn) -> QuerySet[Response]:
    return Response.objects.filter(turn=turn).order_by("-id")[:1]


@Prepared
def _another_call_ended(chat_id: UUID, last: Response, since: datetime) -> QuerySet[Call, UUID]:
    ended = Call.objects.filter(run__chat_id=chat_id, finished_at__gt=since).order_by()
    ended = ended.exclude(proposal__is_kept=True)  # Its answer stays as it was.
    return ended.exclude(proposal__response=last).exclude(proposal__sent_in=last).values_list("pk", flat=True)[:1]


class History:
    def __init__(self, turn: Turn, toolset: Toolset, sending: set[Call], *, is_new: bool, may_chain: bool) -> None:
        self.turn, self.toolset, self.sending, self.may_chain = turn, toolset, sending, may_chain
        self.is_new = is_new  # the turn has no response yet
        self._setup = toolset.setup
        self._inputs = Inputs(turn, toolset.model.provider)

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
        branch = branch_to(self.turn.pk, turns_of(self.turn.conversation_id))[skip:]
        prefetch(branch, "responses__items", "responses__proposals")
        return list(map(self._replay, branch))

    @cached_property
    def _last_response(self) -> tuple[Response | None, list[Turn]]:
        """The newest of this branch, and the turns that began after it. Chaining reads no more of the chat."""
        unseen, turn = ([self.turn], self.turn.parent) if self.is_new else ([], self.turn)
        while turn:
            if last := _newest_response.first(turn):
                prefetch([last], "items", "proposals")
                return last, unseen[::-1]
            unseen.append(turn)
            turn = turn.parent
        return None, []

    def _can_continue(self, last: Response) -> bool:
        if not self.may_chain or last.reuse != Reuse.CHAIN or not self.toolset.stores or not self._fits(last):
            return False
        # The provider's copy is out of date if an earlier call has been settled, or answered late, since.
        return not _another_call_ended(self.turn.conversation_id, last, last.started_at)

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
        # A hold forgets that a call was sent, though its answer can still come.
        sent = [call for call in hosted if call.started_at or Call.State.SUCCEEDED in (call.state, call.late_answer)]
        if any(not call.proposal.report for call in sent):
            return False
        return response.setup == self._setup or bool(self.sending.intersection(calls))

    def _replay(self, turn: Turn) -> list[Data]:
        items = [_message("user", self._inputs.message(turn))]
        kept = turn.kept_responses
        for response in turn.responses.all():
            if self._fits(response):
                items += self._own_items(response)
                items += self._answers(response)
                continue
            for item in response.items.all():
                items += self._plain_step(item)
            # Text that broke off is left out when it is being asked for again. What ran is never left out.
            is_said = response.state == Response.State.COMPLETE or (response in kept and turn != self.turn)
            items += self._plain_text(response) if response.text and is_said else []
            items += self._plain_calls(response)
        return items

    def _answers(self, response: Response) -> list[Data]:
        asked = {item.pk: item.data for item in response.items.all()}
        answers = [item for call in response.calls for item in self._answer(call, asked[call.proposal.item_id])]
        for item in response.items.all():
            if kept_id := response.call_joined_by(item):
                answers.append(_output(item.data.get("call_id"), late_outcomes.joined(kept_id)))
        return answers

    def _answer(self, call: Call, asked: Data) -> list[Data]:
        if not call.hosted:
            return [_output(asked.get("call_id"), self._inputs.output(call))]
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
            else:
                name, arguments = function_name(call.server_label, call.tool), call.proposed_json or call.arguments_json
                items += _plain_call(f"call_{call.pk.hex}", name, arguments, self._inputs.output(call))
        for item in response.items.all():
            if kept_id := response.call_joined_by(item):
                items += _plain_join(item, kept_id)
        return items

    def _own_items(self, response: Response) -> list[Data]:
        """The output of a response that can go back to the provider that made it."""
        told: list[Data] = []
        items = response.items.all()
        if response.text.strip() and not any(item.text for item in items):
            told += self._plain_text(response)  # it was streamed, and the final response left it out
        is_bare = any(item.data.get("type") == "reasoning" and not self._can_replay(item.data) for item in items)
        for item in items:
            if self._can_replay(item.data):
                told.append(_detached(item) if is_bare else _without_file_citations(item.data))
            elif plain := self._plain_step(item):
                while told and told[-1].get("type") == "reasoning":
                    told.pop()  # OpenAI refuses reasoning without the item that followed it
                told += plain
        return told

    def _plain_text(self, response: Response) -> list[Data]:
        """A model that marks its messages with a `phase` wants it back. Another provider may refuse the field."""
        messages = [_detached(item) for item in response.items.all() if item.text]
        has_phases = any("phase" in message for message in messages)
        if has_phases and response.reuse != Reuse.PLAIN and response.pk in self._own_responses:
            return messages
        return [_message("assistant", response.text)]

    @cached_property
    def _own_responses(self) -> set[int | None]:
        """Those that this model gave. A turn's own model does not tell, since Try again can change it."""
        asked = Exchange.objects.filter(turn__conversation=self.turn.conversation_id)
        return set(asked.filter(model=str(self.toolset.model)).values_list("response", flat=True))

    def _can_replay(self, item: Data) -> bool:
        kind = item.get("type")
        if kind == "web_search_call":
            can_search = self.toolset.options.uses("web_search", self.toolset.model.provider)
            return can_search and item.get("status") == "completed" and bool(item.get("action"))
        if kind == "reasoning":
            # Without any of these it is only a pointer into the provider's store. OpenRouter signs it for models that
            # want it back with their calls, and self-hosted servers write it out.
            return any(item.get(field) for field in ("encrypted_content", "signature", "content"))
        return kind in _REPLAYED

    def _plain_step(self, item: Item) -> list[Data]:
        """The item of a provider's tool points at a container that expires, or at an image that is no longer in it."""
        if item.data.get("type") not in TOOLS or not (step := step_of(item.data)):
            return []
        asked = {"web_search": "query", "code_interpreter": "code", "image_generation": "prompt"}[step.kind]
        arguments = json.dumps({asked: step.text}, ensure_ascii=False)
        output: Content = _outcome(step)
        image = self._newest_image
        # After a refusal, responses are plain: the image may be what the provider could not take.
        if image and image.item_id == item.pk and item.response.reuse != Reuse.PLAIN:
            output = with_files(_outcome(step), encode_files([image]))
        return _plain_call(f"call_step_{item.pk}", f"provider__{step.kind}", arguments, output)

    @cached_property
    def _newest_image(self) -> Attachment | None:
        """The model sees it again, so that "make it bluer" has something to refer to."""
        generated = Attachment.objects.filter(item__data__type="image_generation_call", size__lte=LARGEST_IMAGE)
        image = generated.filter(conversation=self.turn.conversation_id, item__response__turn__hidden_at=None).last()
        return image if image and image.is_image and self.toolset.model.provider.can("images") else None


def _message(role: str, content: Content) -> Data:
    return {"type": "message", "role": role, "content": content}


def _output(call_id: object, output: Content) -> Data:
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def _plain_call(call_id: str, name: str, arguments: str, output: Content) -> list[Data]:
    """A function call with its output, which any provider takes and none can run again."""
    asked = {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
    return [asked, _output(call_id, output)]


def _plain_join(item: Item, kept_id: UUID) -> list[Data]:
    name, arguments = str(item.data.get("name")), item.data.get("arguments") or "{}"
    if item.data["type"] != "function_call":
        name = function_name(str(item.data.get("server_label")), name)
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return _plain_call(f"call_joined_{item.pk}", name, arguments, late_outcomes.joined(kept_id))


def _outcome(step: Step) -> str:
    if step.state != "done":
        return f"It did not finish. {step.output}".strip()
    if step.kind == "web_search":
        return "\n".join(["The text of the pages is no longer available.", *(link.url for link in step.links)])
    if step.kind == "code_interpreter":
        return f"{step.output}\n[This session has ended, and its variables are gone.]".strip()
    return "The image was shown to the user."


def _detached(item: Item) -> Data:
    """OpenAI refuses a message or a function call whose id it knows, without the reasoning that led to it."""
    if item.data["type"] == "message":
        phase = {"phase": item.data["phase"]} if item.data.get("phase") else {}
        return _message("assistant", item.text) | phase
    return {key: value for key, value in item.data.items() if key != "id" or item.data["type"] != "function_call"}


def _without_file_citations(item: Data) -> Data:
    if item.get("type") != "message" or not isinstance(item.get("content"), list):
        return item
    return {**item, "content": [_without_container(part) for part in as_objects(item["content"])]}


def _without_container(part: Data) -> Data:
    notes = as_objects(part.get("annotations"))
    return {**part, "annotations": [note for note in notes if "container_id" not in note]} if notes else part
