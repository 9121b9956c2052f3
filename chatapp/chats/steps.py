"""What the model did at the provider, read from its items: reasoning, searches, code and images. No gate sees these."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from chatapp.lib.data import Data, as_object, as_objects
from chatapp.lib.text import clip

TOOLS = {
    "web_search_call": "web_search",
    "code_interpreter_call": "code_interpreter",
    "image_generation_call": "image_generation",
}
LONGEST_TEXT = 50_000
LONGEST_URL = 4_000
MOST_LINKS = 100
_UNFINISHED = ("in_progress", "searching", "interpreting", "generating", "incomplete")


@dataclass(frozen=True)
class Link:
    url: str
    host: str
    title: str

    @property
    def about(self) -> str:
        """Tells apart the pages of one host."""
        return (
            self.title if self.title not in ("", self.url) else urlsplit(self.url).path.rstrip("/").rpartition("/")[2]
        )


@dataclass(frozen=True)
class Step:
    kind: str  # a hosted tool, or "reasoning"
    state: Literal["unfinished", "done", "failed"]
    text: str = ""  # the summary, the query, the code or the image's prompt
    output: str = ""  # the code's logs, or an error
    action: str = ""  # of the web: search, open_page or find_in_page
    links: list[Link] = field(default_factory=list)


def step_of(item: Data) -> Step | None:
    """None for any other item, and for reasoning that says nothing."""
    status, kind = item.get("status"), TOOLS.get(str(item.get("type")), "reasoning")
    step = Step(kind, "failed" if status == "failed" else "unfinished" if status in _UNFINISHED else "done")
    match item.get("type"):
        case "reasoning":
            text = _joined(item.get("summary"), "text", "\n\n") or _joined(item.get("content"), "text", "\n\n")
            return replace(step, text=text) if text.strip() else None
        case "web_search_call":
            action = as_object(item.get("action"))
            queries = action.get("queries") if isinstance(action.get("queries"), list) else None
            words = " · ".join(map(_text, queries or [action.get("query") or action.get("pattern")]))
            found = _links([action, *as_objects(action.get("sources"))])
            return replace(step, text=_text(words), action=_text(action.get("type")), links=found)
        case "code_interpreter_call":
            return replace(step, text=_text(item.get("code")), output=_joined(item.get("outputs"), "logs", "\n"))
        case "image_generation_call":
            error = _text(as_object(item.get("error")).get("message"))
            return replace(step, text=_text(item.get("revised_prompt")), output=error)
    return None


def tools_in(items: list[Data]) -> set[str]:
    return {tool for item in items if (tool := TOOLS.get(str(item.get("type"))))}


def annotations(item: Data, kind: str) -> list[Data]:
    parts = as_objects(item.get("content")) if item.get("type") == "message" else []
    return [note for part in parts for note in as_objects(part.get("annotations")) if note.get("type") == kind]


def citations(item: Data) -> list[Link]:
    return _links(annotations(item, "url_citation"))


def _links(entries: list[Data]) -> list[Link]:
    """Each web address once. Any other scheme is dropped."""
    found: dict[str, Link] = {}
    for entry in entries:
        url = _text(entry.get("url"))
        try:
            host = urlsplit(url).hostname
        except ValueError:
            continue
        # A browser reads a backslash as a slash, and would go to another host than the one shown.
        if host and url.lower().startswith(("http://", "https://")) and "\\" not in url and len(url) <= LONGEST_URL:
            found.setdefault(url, Link(url, host.removeprefix("www."), _text(entry.get("title"))[:300]))
    return list(found.values())[:MOST_LINKS]


def _joined(entries: Any, key: str, between: str) -> str:
    return _text(between.join(each[key] for each in as_objects(entries) if isinstance(each.get(key), str)))


def _text(value: Any) -> str:
    return clip(value, LONGEST_TEXT) if isinstance(value, str) else ""
