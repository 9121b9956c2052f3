"""What a request is answered with when it comes again with its idempotency key.

No answer is stored, since it could outlive a deleted chat or the right to see it. A repeat reads the same things anew.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from chatapp.api import assistants, calls, conversations, history, imports, offers, rules, servers, turns
from chatapp.api.attachments import AttachmentOut
from chatapp.api.auth import ApiRequest
from chatapp.api.calls import CallOut
from chatapp.api.conversations import ConversationOut
from chatapp.chats import attachments
from chatapp.chats.history.models import Share
from chatapp.files.models import StoredFile

Outcome = dict[str, Any]
Run = partial[Any]  # the view, with this request


@dataclass(frozen=True)
class Repeat:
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


BY_ANSWER: dict[object, Repeat] = {
    None: Repeat(lambda _: {}, lambda *_: None),
    AttachmentOut: _shown_by(_attachment),
    CallOut: _shown_by(calls.show),
    ConversationOut: _shown_by(conversations.show),
    assistants.AssistantOut: _shown_by(assistants.show),
    history.ShareOut: _shown_by(_share),
    imports.ImportOut: Repeat(_added_servers, _imported),
    offers.TakenOut: Repeat(_taken_files, _taken),
    rules.RuleOut: _shown_by(rules.show),
    servers.ServerOut: _shown_by(servers.show),
    servers.SwitchOut: Repeat(lambda _: {}, lambda request, *_: servers.switches_for(request.auth)),
}

# Trying a rule changes nothing. The others store the key in the transaction of the turn or the call that they make,
# so their repeats get the right answer even if Sayso was killed during the first request.
SAFE_TO_RUN_AGAIN = {rules.try_on_the_past, conversations.send, turns.edit, turns.regenerate, servers.run}
