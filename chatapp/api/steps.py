"""What the model did at the provider, as the API shows it."""

from typing import Any, Literal

from ninja import Schema

from chatapp.chats import steps
from chatapp.chats.models import Turn


class LinkOut(Schema):
    url: str
    title: str


class StepOut(Schema):
    kind: Literal["reasoning", "web_search", "code_interpreter", "image_generation"]
    state: Literal["unfinished", "done", "failed"]
    text: str
    output: str
    links: list[LinkOut]


def steps_out(turns: list[Turn]) -> dict[str, Any]:
    responses = [response for turn in turns for response in turn.kept_responses]
    items = [item.data for response in responses for item in response.items.all()]
    # Only a response that streams, or broke off, has progress.
    seen = [
        data
        for response in responses
        for data in [entry["item"] for entry in response.progress] or [item.data for item in response.items.all()]
    ]
    return {
        "steps": [step for data in seen if (step := steps.step_of(data))],
        "citations": list({link.url: link for data in items for link in steps.citations(data)}.values()),
    }
