"""`Idempotency-Key`, for every route that writes: a request that is sent again with its key is not done again."""

import hashlib
import json
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.http import Http404
from ninja import Router
from ninja.operation import Operation

from chatapp.accounts import keyed_requests
from chatapp.api import repeats
from chatapp.api.auth import ApiRequest
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Refused

View = Callable[..., Any]

HEADER = "Idempotency-Key"


def honour_keys(router: Router) -> None:
    for path in router.path_operations.values():
        for operation in path.operations:
            if operation.methods != ["GET"]:
                operation.view_func = _keyed(operation)


def _keyed(operation: Operation) -> View:
    view = operation.view_func
    [wrapper] = operation.response_models.values()
    repeat = None
    if view not in repeats.SAFE_TO_RUN_AGAIN:
        # A route with a new kind of answer fails here, at the start, until it says how a repeat is answered.
        repeat = repeats.BY_ANSWER[wrapper and wrapper.model_fields["response"].annotation]

    @wraps(view)
    def keyed_view(request: ApiRequest, **given: Any) -> Any:
        run = partial(view, request, **given)
        key = keyed_requests.tidy_key(request.headers.get(HEADER, ""))
        if not key:
            return run()
        asked = (request.auth, f"{request.method} {request.path}", key, _content_of(request, "body" in given))
        if repeat:
            keyed = keyed_requests.claim_or_wait(*asked)
            is_first = keyed.outcome is None
        else:
            keyed, is_first = keyed_requests.claim(*asked)
        if repeat and not is_first:
            return _answer_again(repeat, request, keyed.outcome, run)
        try:
            result = run()
        except (Refused, ValidationError, Http404):
            # After any other error nobody knows how far the request got, so its key stays taken.
            if is_first:
                keyed_requests.release(keyed)
            raise
        if repeat:
            keyed_requests.finish(keyed, repeat.outcome_of(result))
        return result

    return keyed_view


def _answer_again(repeat: repeats.Repeat, request: ApiRequest, outcome: Any, run: repeats.Run) -> Any:
    try:
        return repeat.answer(request, outcome, run)
    except (Http404, ObjectDoesNotExist):
        raise Conflict(
            "The request with this idempotency key was done. Its result is deleted, or no longer yours to see."
        ) from None


def _content_of(request: ApiRequest, takes_json: bool) -> str:
    """The same for a request that a program has built anew: with keys in another order, or another boundary."""
    if request.content_type == "multipart/form-data" and not takes_json:
        files = []
        for field, uploads in request.FILES.lists():
            for upload in uploads:
                content = hashlib.file_digest(upload, "sha256")
                upload.seek(0)
                files.append([field, upload.name, content.hexdigest()])
        return digest(dict(request.GET.lists()), dict(request.POST.lists()), files)
    try:
        # A float could make two long numbers equal.
        return digest(json.loads(request.body or "{}", parse_float=lambda text: {"\0number": text}))
    except (ValueError, RecursionError):  # a route that takes no body has not looked at it
        return digest(request.body.hex())
