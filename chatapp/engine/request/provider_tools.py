"""Hosted tools in a replayed history.

Their items point at a container that expires, or at an image that is no longer in the item. So they go back as plain
function calls, which any provider takes. Only a search goes back as it came, while the provider still has that tool.
"""

import base64
import json
from contextlib import suppress
from functools import cached_property

from chatapp.chats.models import Attachment, Item, Response, Turn
from chatapp.chats.steps import TOOLS, Step, step_of
from chatapp.chats.traces.models import Exchange
from chatapp.engine.toolset import Toolset
from chatapp.lib.data import Data, as_objects

LARGEST_IMAGE = 10_000_000
_REPLAYED = {"message", "reasoning", "function_call", "mcp_list_tools", "mcp_approval_request"}


class ReplayedItems:
    def __init__(self, turn: Turn, toolset: Toolset) -> None:
        self._turn, self._model, self._provider = turn, toolset.model, toolset.model.provider
        self._searches = toolset.options.uses("web_search", self._provider)

    def items(self, response: Response) -> list[Data]:
        """The output of a response that can go back to the provider that made it."""
        told: list[Data] = []
        items = response.items.all()
        if response.text.strip() and not any(item.text for item in items):
            told += self.plain_text(response)  # it was streamed, and the final response left it out
        is_bare = any(item.data.get("type") == "reasoning" and not self._can_replay(item.data) for item in items)
        for item in items:
            if self._can_replay(item.data):
                told.append(_detached(item) if is_bare else _without_file_citations(item.data))
            elif plain := self._plain(item):
                while told and told[-1].get("type") == "reasoning":
                    told.pop()  # OpenAI refuses reasoning without the item that followed it
                told += plain
        return told

    def plain_steps(self, response: Response) -> list[Data]:
        return [told for item in response.items.all() for told in self._plain(item)]

    def plain_text(self, response: Response) -> list[Data]:
        """A model that marks its messages with a `phase` wants it back. Another provider may refuse the field."""
        messages = [_detached(item) for item in response.items.all() if item.text]
        has_phases = any("phase" in message for message in messages)
        if has_phases and response.reuse != Response.Reuse.PLAIN and response.pk in self._own_responses:
            return messages
        return [{"type": "message", "role": "assistant", "content": response.text}]

    @cached_property
    def _own_responses(self) -> set[int | None]:
        """Those that this model gave. A turn's own model does not tell, since Try again can change it."""
        asked = Exchange.objects.filter(turn__conversation=self._turn.conversation_id, model=str(self._model))
        return set(asked.values_list("response", flat=True))

    def _can_replay(self, item: Data) -> bool:
        kind = item.get("type")
        if kind == "web_search_call":
            return self._searches and item.get("status") == "completed" and bool(item.get("action"))
        if kind == "reasoning":
            # Without any of these it is only a pointer into the provider's store. OpenRouter signs it for models that
            # want it back with their calls, and self-hosted servers write it out.
            return any(item.get(field) for field in ("encrypted_content", "signature", "content"))
        return kind in _REPLAYED

    def _plain(self, item: Item) -> list[Data]:
        if item.data.get("type") not in TOOLS or not (step := step_of(item.data)):
            return []
        asked = {"web_search": "query", "code_interpreter": "code", "image_generation": "prompt"}[step.kind]
        call_id, arguments = f"call_step_{item.pk}", json.dumps({asked: step.text}, ensure_ascii=False)
        return [
            {"type": "function_call", "call_id": call_id, "name": f"provider__{step.kind}", "arguments": arguments},
            {"type": "function_call_output", "call_id": call_id, "output": self._output(item, step)},
        ]

    def _output(self, item: Item, step: Step) -> str | list[Data]:
        text = _outcome(step)
        image = self._newest_image
        # After a refusal, responses are plain: the image may be what the provider could not take.
        if image and image.item_id == item.pk and item.response.reuse != Response.Reuse.PLAIN:
            with suppress(FileNotFoundError):
                url = f"data:{image.media_type};base64,{base64.b64encode(image.read()).decode()}"
                return [
                    {"type": "input_text", "text": text},
                    {"type": "input_image", "image_url": url, "detail": "auto"},
                ]
        return text

    @cached_property
    def _newest_image(self) -> Attachment | None:
        """The model sees it again, so that "make it bluer" has something to refer to."""
        generated = Attachment.objects.filter(item__data__type="image_generation_call", size__lte=LARGEST_IMAGE)
        image = generated.filter(conversation=self._turn.conversation_id, item__response__turn__hidden_at=None).last()
        return image if image and image.is_image and self._provider.can("images") else None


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
        return {"type": "message", "role": "assistant", "content": item.text, **phase}
    return {key: value for key, value in item.data.items() if key != "id" or item.data["type"] != "function_call"}


def _without_file_citations(item: Data) -> Data:
    if item.get("type") != "message" or not isinstance(item.get("content"), list):
        return item
    return {**item, "content": [_without_container(part) for part in as_objects(item["content"])]}


def _without_container(part: Data) -> Data:
    notes = as_objects(part.get("annotations"))
    return {**part, "annotations": [note for note in notes if "container_id" not in note]} if notes else part
