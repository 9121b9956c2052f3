"""What the requester and the reviewers of a waiting call tell each other."""

from typing import Any
from uuid import UUID

from ninja import Field, Router

from chatapp.api.calls import CallOut, call_out, visible_call
from chatapp.api.requests import ApiRequest, Body, Extended, Schema
from chatapp.calls.review import comments, story

router = Router()


class NewComment(Body):
    text: str


class StoryChoice(Body):
    turns: list[UUID] = Field(
        max_length=100, description="The ids of the turns, in place of any earlier choice. An empty list shows none."
    )


class StoryTurnOut(Schema):
    id: UUID
    message: str = Field(description="Empty for the call's own turn, whose message its reviewers see in any case.")
    answer: str
    file_names: list[str]
    shown: bool


class StoryOut(Schema):
    turns: list[StoryTurnOut]


@router.post("calls/{uuid:pk}/comments", response={201: CallOut}, summary="Ask or answer on a waiting call")
def comment(request: ApiRequest, pk: UUID, body: NewComment) -> Any:
    """The requester and those whom the call asks can comment, for as long as the call is pending."""
    call = visible_call(request, pk)
    comments.write(call, request.auth, body.text)
    return call_out(call, request.auth)


@router.get("calls/{uuid:pk}/story", response=StoryOut, summary="Read the turns that led to a call")
def read_story(request: ApiRequest, pk: UUID) -> Any:
    """The requester gets all the turns that can be chosen. A reviewer gets those that were chosen."""
    call = visible_call(request, pk)
    if story.is_own_chat(call, request.auth):
        turns = story.choices_for(call, request.auth)
    else:
        turns = story.shown_to(call, request.auth)
    return {"turns": [Extended(turn, shown=str(turn.id) in call.story_turns) for turn in turns]}


@router.post("calls/{uuid:pk}/story", response=CallOut, summary="Choose which turns the reviewers of your call see")
def show_story(request: ApiRequest, pk: UUID, body: StoryChoice) -> Any:
    call = visible_call(request, pk)
    story.show(call, request.auth, body.turns)
    return call_out(call, request.auth)
