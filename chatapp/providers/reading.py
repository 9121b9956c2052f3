"""Reading the events of one response. Items stay plain data, so those we do not know are kept as they came."""

from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from chatapp.lib.data import Data, as_object, as_objects
from chatapp.providers.errors import ModelError, explain
from chatapp.providers.streamed_arguments import StreamedArguments

TERMINAL = ("response.completed", "response.incomplete", "response.failed", "response.done")
LAST_FRAME = "[DONE]"  # not an event of the API, but what many servers end a stream with
_OUTPUT = ("response.output_item.", "response.mcp_call")
MOST_PHASES = 200
_PHASES_OF_ITEMS = {
    "mcp_list_tools": "listing",
    "reasoning": "reasoning",
    "function_call": "proposing",
    "mcp_approval_request": "proposing",
    "mcp_call": "call",
    "web_search_call": "searching",
    "code_interpreter_call": "coding",
    "image_generation_call": "drawing",
}


def text_of(item: Data) -> str:
    """What a message says. Other items say nothing."""
    content = item.get("content") if item.get("type") == "message" else None
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in as_objects(content))


def _is_listing(item: object) -> bool:
    """The provider lists a hosted server's tools before the model begins, and may do so again without harm."""
    return as_object(item).get("type") == "mcp_list_tools"


def _items(output: object) -> list[Data]:
    """Whatever reads an item goes by its type, for as long as the chat lasts, so what has none is left out."""
    return [item for item in as_objects(output) if isinstance(item.get("type"), str)]


def _function_calls(items: list[Data]) -> list[Data]:
    return [item for item in items if item.get("type") == "function_call"]


@dataclass
class Reading:
    """All that is known of a response so far. The terminal event is the record; the others drive the live view."""

    title: str = "The provider"
    id: str = ""
    items: list[Data] = field(default_factory=list)
    usage: Data = field(default_factory=dict)
    error: ModelError | None = None
    cut_short: str = ""  # the provider's reason for an incomplete answer
    finished: bool = False
    calls_begun: int = 0  # hosted calls that the stream announced
    has_output: bool = False  # the model, or a tool, had begun
    says_stored: bool | None = None  # None if the response does not say
    says_unchained: bool = False  # that it continues no stored response
    abandoned: list[str] = field(default_factory=list)  # the ids of earlier tries, which met a rate limit
    wait: float | None = None  # the reply's Retry-After, which is for a rate limit inside its stream
    # What the provider began to do, and when. Before the first phase, and between items, we wait for the model.
    phases: list[tuple[str, datetime]] = field(default_factory=list)
    _arguments: StreamedArguments = field(default_factory=StreamedArguments)
    _open_items: int = 0
    _has_last_frame: bool = False
    _speaking: object = None
    _listing: str | None = None  # the server whose tools the provider is listing; "" if it did not say

    def take(self, event: Data) -> str:
        """Note one event, and return the text that it adds to the answer."""
        kind = event.get("type")
        if not self.has_output and not _is_listing(event.get("item")):
            self.has_output = str(kind).endswith(".delta") or str(kind).startswith(_OUTPUT)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._begin_phase("streaming")
            previous, self._speaking = self._speaking, event.get("output_index", 0)
            return ("" if previous in (None, self._speaking) else "\n\n") + str(event.get("delta") or "")
        self._arguments.take(event)
        if kind == LAST_FRAME:
            self._has_last_frame = True
        elif kind == "response.output_item.done":
            self._open_items -= 1
            self._begin_phase("model")
            for item in _items([event.get("item")]):
                self._arguments.fill_in(item)
                self.items.append(item)
        elif kind == "response.output_item.added":
            self._open_items += 1
            item = as_object(event.get("item"))
            self._begin_phase(_PHASES_OF_ITEMS.get(str(item.get("type")), "model"))
            self.calls_begun += item.get("type") == "mcp_call"
            self._listing = str(item.get("server_label") or "") if item.get("type") == "mcp_list_tools" else None
        elif kind == "response.created":
            response = as_object(event.get("response"))
            self.id = str(response.get("id") or "")
            self.says_unchained = response.get("previous_response_id", "unsaid") is None
        elif str(kind).startswith("response.mcp_list_tools."):
            self._listing = None if kind == "response.mcp_list_tools.completed" else self._listing or ""
        elif kind == "error":
            # OpenAI nests the fields; its SDK's type and other providers have them flat.
            self.error = explain(self.title, event.get("error") or event, listing=self._listing, wait=self.wait)
            self.error.refused = self.error.gone and not self.id
        elif kind in TERMINAL:
            self.conclude({"status": kind.removeprefix("response."), **as_object(event.get("response"))})
        if self.error and (self.items or self.calls_begun):
            self.error.refused = False  # it was accepted after all, and its approvals must not go out again
        return ""

    def _begin_phase(self, phase: str) -> None:
        current = self.phases[-1][0] if self.phases else "model"
        if phase != current and len(self.phases) < MOST_PHASES:
            self.phases.append((phase, timezone.now()))

    def conclude(self, response: Data) -> None:
        self.finished = True
        self.id = str(response.get("id") or self.id)
        final = _items(response.get("output")) or self.items
        if not _function_calls(final):  # some gateways stream a call, and then leave it out
            final = [*final, *_function_calls(self.items)]
        self.items = final
        is_clear = self._arguments.fill_in_all(self.items)
        self.usage = as_object(response.get("usage"))
        self.has_output |= not all(map(_is_listing, self.items))
        if isinstance(response.get("store"), bool):
            self.says_stored = response["store"]
        if response.get("status") == "failed":
            self.error = self.error or explain(self.title, response.get("error"), listing=self._listing, wait=self.wait)
            return
        self.error = None
        if not is_clear:
            self.error = ModelError(f"{self.title} did not say which tool call some arguments belong to. Try again.")
        if response.get("status") == "incomplete":
            self.cut_short = str(as_object(response.get("incomplete_details")).get("reason") or "unknown")

    def check_length(self, longest_reply: int | None, window: int | None) -> None:
        """llama.cpp and Ollama call an answer complete that they cut off at a limit."""
        sent, written = self.usage.get("input_tokens"), self.usage.get("output_tokens")
        if self.error or self.cut_short or not isinstance(sent, int) or not isinstance(written, int):
            return
        # xAI counts reasoning as output but not against the limit, so it can pass the limit and be complete.
        reasoned = as_object(self.usage.get("output_tokens_details")).get("reasoning_tokens")
        said = written - reasoned if isinstance(reasoned, int) else written
        if longest_reply and (written == longest_reply or said >= longest_reply):
            self.cut_short = "max_output_tokens"
        elif sent + written == window:
            self.cut_short = "context_window"

    @property
    def is_free(self) -> bool:
        """The provider refused the request, or reported a failure before it had made or counted anything."""
        if not self.error:
            return False
        return self.error.refused or (self.error.is_reported and not self.has_output and not self.usage)

    def end(self, *, has_approvals: bool = False) -> None:
        """The stream is over. Unless it said so itself, that is a failure, however cleanly it closed."""
        # OpenRouter can leave out the terminal event. What became of an approval is never guessed.
        is_whole = self._has_last_frame and self.items and self._open_items <= 0 and not has_approvals
        if is_whole and not self.finished and not self.error:
            self.conclude({})
        if not self.finished and not self.error:
            self.error = ModelError(f"{self.title} ended the stream before the answer was complete. Try again.")
