"""What a provider was doing at each moment of a response, as far as its events tell."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from chatapp.lib.data import as_object

MOST_PHASES = 200
_OF_ITEMS = {
    "mcp_list_tools": "listing",
    "reasoning": "reasoning",
    "function_call": "proposing",
    "mcp_approval_request": "proposing",
    "mcp_call": "call",
    "web_search_call": "searching",
    "code_interpreter_call": "coding",
    "image_generation_call": "drawing",
}


@dataclass
class Phases:
    """Each phase lasts until the next. Before the first, and between items, we wait for the model."""

    marks: list[tuple[str, datetime]] = field(default_factory=list)

    def take(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._begin("streaming")
            case "response.output_item.added":
                self._begin(_OF_ITEMS.get(str(as_object(event.get("item")).get("type")), "model"))
            case "response.output_item.done":
                self._begin("model")

    def _begin(self, kind: str) -> None:
        if kind != (self.marks[-1][0] if self.marks else "model") and len(self.marks) < MOST_PHASES:
            self.marks.append((kind, timezone.now()))
