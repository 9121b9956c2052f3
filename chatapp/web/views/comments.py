"""What the requester and the reviewers of a waiting call tell each other."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.calls.review import comments, story
from chatapp.lib.errors import Refused
from chatapp.web.requests import Request, done
from chatapp.web.views.calls import visible_call


@require_POST
def write(request: Request, pk: UUID) -> HttpResponse:
    comments.write(visible_call(request, pk), request.user, request.POST.get("text", ""))
    return done()


def choose_story(request: Request, pk: UUID) -> HttpResponse:
    """A dialog with each turn as the reviewers would see it."""
    call = visible_call(request, pk)
    if request.method != "POST":
        choices = [(turn, str(turn.id) in call.story_turns) for turn in story.choices_for(call, request.user)]
        return render(request, "calls/choose_story.html", {"call": call, "choices": choices})
    try:
        chosen = [UUID(each) for each in request.POST.getlist("turns")]
    except ValueError:
        raise Refused(_("That is not the id of a turn.")) from None
    story.show(call, request.user, chosen)
    return done()
