"""Which of a browser's drafts were sent, or have lost their chat or their writer. See static/js/drafts.js."""

import re
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from chatapp.accounts.keyed_requests import tidy_key
from chatapp.accounts.models import User
from chatapp.chats.models import Conversation, Turn
from chatapp.lib.digest import digest

MOST_PLACES = 100
_PLACE = re.compile(r"/(?:chats|turns)/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/")


def writer_token(user_id: object) -> str:
    """It lets a browser ask after its session has ended, and only whether that person's own chats still exist."""
    return f"{user_id}.{digest('drafts', str(user_id))[:32]}"


@login_not_required
@require_safe
def gone(request: HttpRequest) -> JsonResponse:
    """Which drafts have lost their chat or, for one with a `key`, to which chat it was sent."""
    if "key" in request.GET and isinstance(request.user, User):
        key = tidy_key(request.GET["key"])
        turn = Turn.objects.visible_to(request.user).filter(key=key).first() if key else None
        return JsonResponse({"chat": turn.conversation.get_absolute_url() if turn else None})
    return JsonResponse({"gone": _places_without_chat(request.GET.get("writer", ""), request.GET.getlist("place"))})


def _places_without_chat(token: str, places: list[str]) -> list[str]:
    user_id, _, _ = token.partition(".")
    if not constant_time_compare(token, writer_token(user_id)):
        return []
    if not (writer := User.objects.filter(pk=user_id).first()):
        return places
    ids = {place: UUID(found[1]) for place in places[:MOST_PLACES] if (found := _PLACE.match(place))}
    chats = Conversation.objects.filter(owner=writer, pk__in=ids.values())
    turns = Turn.objects.filter(conversation__owner=writer, pk__in=ids.values())
    kept = {*chats.values_list("pk", flat=True), *turns.values_list("pk", flat=True)}
    return [place for place, pk in ids.items() if pk not in kept]
