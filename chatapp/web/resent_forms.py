"""A form that is sent again, as by a reload after a lost answer, is not done again.

static/js/send_once.js gives each sending a key. A form that did its work answers with a redirect, so only that is kept.
The lost answer may have held a new session, so the sender is known by their CSRF cookie. A repeat signs nobody in.
"""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from chatapp.accounts import keyed_requests
from chatapp.accounts.models import User
from chatapp.lib import error_pages
from chatapp.lib.errors import Conflict


def say_if_resent(request: Any, words: str) -> None:
    """For a form that is done, and whose repeat comes without a session and so ends on the sign-in page."""
    request.words_if_resent = words


class ResentFormMiddleware(MiddlewareMixin):
    def process_view(self, request: Any, *view: Any) -> HttpResponse | None:
        if request.method != "POST" or request.path.startswith("/api/"):
            return None  # The API has a header for this, and its routes read their own bodies.
        if not (key := request.POST.get("form_key")):
            return None
        user = request.user if isinstance(request.user, User) else None
        browser = request.META.get("CSRF_COOKIE", "")
        try:
            # The values are left out, as they may hold a password. Other values come with another key.
            keyed = keyed_requests.claim_or_wait(user, f"form {request.path}", key, content="", browser=browser)
        except Conflict:
            message = _("It was sent before, and may have been done. Look whether it was before you send it again.")
            return error_pages.show(request, Conflict.status, _("This form was sent already"), message)
        if keyed.outcome is not None:
            if words := keyed.outcome.get("words"):
                messages.success(request, words)
            return HttpResponseRedirect(keyed.outcome["location"])
        request.keyed_form = keyed
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if not (keyed := getattr(request, "keyed_form", None)):
            return response
        words = getattr(request, "words_if_resent", "")
        # A visitor is also redirected in order to sign in, so their form counts as done only if its view says so.
        if response.status_code == HttpResponseRedirect.status_code and (keyed.user_id or words):
            keyed_requests.finish(keyed, {"location": response["Location"], "words": words})
        else:
            keyed_requests.release(keyed)
        return response
