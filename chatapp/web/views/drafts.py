from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from chatapp.accounts.models import User
from chatapp.web import drafts


@login_not_required
@require_safe
def gone(request: HttpRequest) -> JsonResponse:
    """Which drafts have lost their chat or, for one with a `key`, to which chat it was sent."""
    if "key" in request.GET and isinstance(request.user, User):
        return JsonResponse({"chat": drafts.chat_with(request.user, request.GET["key"])})
    return JsonResponse({"gone": drafts.gone(request.GET.get("writer", ""), request.GET.getlist("place"))})
