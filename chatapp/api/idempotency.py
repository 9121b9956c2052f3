"""`Idempotency-Key`, for every route that writes: a request that is sent again with its key is not done again.

No answer is stored, since it could outlive a deleted chat or the right to see it. A repeat reads the same things anew.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.http import Http404
from ninja import Router
from ninja.operation import Operation

from chatapp import jobs
from chatapp.accounts import keyed_requests
from chatapp.api import (
    assistants,
    calls,
    conversations,
    decisions,
    declared_previews,
    history,
    imports,
    offers,
    recipes,
    rule_trials,
    rules,
    servers,
    turns,
)
from chatapp.api.attachments import AttachmentOut
from chatapp.api.requests import ApiRequest
from chatapp.chats import attachments
from chatapp.chats.history.models import Share
from chatapp.files.models import StoredFile
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Refused
from chatapp.policy.models import Rule

Outcome = dict[str, Any]
Run = partial[Any]  # the view, with this request


@dataclass(frozen=True)
class Repeat:
    """How a request is answered when it comes again."""

    outcome_of: Callable[[Any], Outcome]  # the ids in the first answer
    answer: Callable[[ApiRequest, Outcome, Run], Any]


def _shown_by(show: Callable[[ApiRequest, Any], Any]) -> Repeat:
    return Repeat(lambda answer: {"id": str(answer.pk)}, lambda request, outcome, _: show(request, outcome["id"]))


def _attachment(request: ApiRequest, pk: str) -> StoredFile:
    return attachments.visible_to(request.auth).get(pk=pk)


def _share(request: ApiRequest, pk: str) -> Share:
    return Share.objects.get(conversation__owner=request.auth, pk=pk)


def _added_servers(answer: Any) -> Outcome:
    return {"added": [server["id"] for server in answer["servers"] if server["state"] == "added"]}


def _imported(request: ApiRequest, outcome: Outcome, run: Run) -> Any:
    """A dry run finds the servers that the first request added."""
    answer = run(body=run.keywords["body"].model_copy(update={"dry_run": True}))
    for server in answer["servers"]:
        if server["id"] in outcome["added"]:
            server.update(state="added", notes=[])
    return answer


def _taken_files(answer: Any) -> Outcome:
    return {"files": [str(file.pk) for file in answer["attachments"]], "has_text": bool(answer["text"])}


def _taken(request: ApiRequest, outcome: Outcome, run: Run) -> Any:
    """A prompt's text is kept nowhere, so the server is asked for it again. That is a read."""
    answer = {"text": "", "attachments": [_attachment(request, pk) for pk in outcome["files"]]}
    if outcome["has_text"]:
        again = run()
        answer["text"] = again["text"]
        for copy in again["attachments"]:
            attachments.discard(copy, request.auth)
    return answer


def _recipe_rules(request: ApiRequest, outcome: Outcome, run: Run) -> Any:
    return recipes.saved_out(Rule.objects.visible_to(request.auth).filter(pk__in=outcome["ids"]), request.auth)


def _votes_cast(answer: Any) -> Outcome:
    return {"items": [{name: item[name] for name in ("id", "status", "detail")} for item in answer["items"]]}


BY_ANSWER: dict[object, Repeat] = {
    None: Repeat(lambda _: {}, lambda *_: None),
    AttachmentOut: _shown_by(_attachment),
    calls.CallOut: _shown_by(calls.show),
    conversations.ConversationOut: _shown_by(conversations.show),
    decisions.DecisionsOut: Repeat(_votes_cast, lambda request, cast, _: decisions.with_states(request, cast["items"])),
    assistants.AssistantOut: _shown_by(assistants.show),
    history.ShareOut: _shown_by(_share),
    imports.ImportOut: Repeat(_added_servers, _imported),
    offers.TakenOut: Repeat(_taken_files, _taken),
    recipes.SavedRecipeOut: Repeat(lambda answer: {"ids": [rule.pk for rule in answer["rules"]]}, _recipe_rules),
    rules.RuleOut: _shown_by(rules.show),
    servers.ServerOut: _shown_by(servers.show),
    servers.SwitchOut: Repeat(lambda _: {}, lambda request, *_: servers.switches_for(request.auth)),
}

# A trial at most reads. The others store the key in the transaction of the turn or the call that they make,
# so their repeats get the right answer even if Sayso was killed during the first request.
SAFE_TO_RUN_AGAIN = {
    declared_previews.try_a_preview,
    recipes.show_preview,
    rules.try_on_the_past,
    rule_trials.try_a_call,
    conversations.send,
    turns.edit,
    turns.regenerate,
    servers.run,
}


def honour_keys(router: Router) -> None:
    for path in router.path_operations.values():
        for operation in path.operations:
            if operation.methods != ["GET"]:
                operation.view_func = _keyed(operation)


def _keyed(operation: Operation) -> Callable[..., Any]:
    view = operation.view_func
    [wrapper] = operation.response_models.values()
    repeat = None
    if view not in SAFE_TO_RUN_AGAIN:
        # A route with a new kind of answer fails here, at the start, until it says how a repeat is answered.
        repeat = BY_ANSWER[wrapper and wrapper.model_fields["response"].annotation]

    @wraps(view)
    def keyed_view(request: ApiRequest, **given: Any) -> Any:
        run = partial(view, request, **given)
        key = keyed_requests.tidy_key(request.headers.get("Idempotency-Key", ""))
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
            try:
                keyed_requests.finish(keyed, repeat.outcome_of(result))
            except Exception as error:
                # The request was done, and its sender must hear so. The key stays taken, so a repeat does nothing.
                if not jobs.will_pass(error):
                    raise
        return result

    return keyed_view


def _answer_again(repeat: Repeat, request: ApiRequest, outcome: Any, run: Run) -> Any:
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
