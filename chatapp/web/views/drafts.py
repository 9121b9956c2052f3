from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from chatapp.web import drafts


@login_not_required
@require_safe
def gone(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"gone": drafts.gone(request.GET.get("writer", ""), request.GET.getlist("place"))})
