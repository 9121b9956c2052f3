"""Reading the events of one response. Items stay plain data, so those we do not know are kept as they came."""

from dataclasses import dataclass, field

from chatapp.lib.data import Data, as_object, as_objects
from chatapp.providers.errors import ModelError, explain
from chatapp.providers.phases import Phases
from chatapp.providers.streamed_arguments import StreamedArguments

TERMINAL = ("response.completed", "response.incomplete", "response.failed")


def text_of(item: Data) -> str:
    """What a message says. Other items say nothing."""
    content = item.get("content") if item.get("type") == "message" else None
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in as_objects(content))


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
    phases: Phases = field(default_factory=Phases)
    _arguments: StreamedArguments = field(default_factory=StreamedArguments)
    _speaking: object = None
    _listing: str | None = None  # the server whose tools the provider is listing; "" if it did not say

    def take(self, event: Data) -> str:
        """Note one event, and return the text that it adds to the answer."""
        kind = event.get("type")
        self.phases.take(event)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            previous, self._speaking = self._speaking, event.get("output_index", 0)
            return ("" if previous in (None, self._speaking) else "\n\n") + str(event.get("delta") or "")
        self._arguments.take(event)
        if kind == "response.output_item.done":
            for item in as_objects([event.get("item")]):
                self._arguments.fill_in(item)
                self.items.append(item)
        elif kind == "response.output_item.added":
            item = as_object(event.get("item"))
            self.calls_begun += item.get("type") == "mcp_call"
            self._listing = str(item.get("server_label") or "") if item.get("type") == "mcp_list_tools" else None
        elif kind == "response.created":
            self.id = str(as_object(event.get("response")).get("id") or "")
        elif str(kind).startswith("response.mcp_list_tools."):
            self._listing = None if kind == "response.mcp_list_tools.completed" else self._listing or ""
        elif kind == "error":
            # OpenAI nests the fields; its SDK's type and other providers have them flat.
            self.error = explain(self.title, event.get("error") or event, listing=self._listing)
            self.error.refused = self.error.gone and not self.id
        elif kind in TERMINAL:
            self.conclude({"status": kind.removeprefix("response."), **as_object(event.get("response"))})
        if self.error and (self.items or self.calls_begun):
            self.error.refused = False  # it was accepted after all, and its approvals must not go out again
        return ""

    def conclude(self, response: Data) -> None:
        self.finished = True
        self.id = str(response.get("id") or self.id)
        self.items = as_objects(response.get("output")) or self.items
        is_clear = self._arguments.fill_in_all(self.items)
        self.usage = as_object(response.get("usage"))
        if response.get("status") == "failed":
            self.error = self.error or explain(self.title, response.get("error"), listing=self._listing)
            return
        self.error = None
        if not is_clear:
            self.error = ModelError(f"{self.title} did not say which tool call some arguments belong to. Try again.")
        if response.get("status") == "incomplete":
            self.cut_short = str(as_object(response.get("incomplete_details")).get("reason") or "unknown")

    def end(self) -> None:
        """The stream is over. Without a terminal event that is a failure, however cleanly it closed."""
        if not self.finished and not self.error:
            self.error = ModelError(f"{self.title} ended the stream before the answer was complete. Try again.")
