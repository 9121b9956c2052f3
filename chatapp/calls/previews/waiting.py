"""Deciding by the API, which waits for a preview where a page keeps its button disabled."""

import time
from contextlib import suppress
from typing import Any

from django.db import connection

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Preview
from chatapp.calls.previews import reading, requests
from chatapp.calls.review import actions
from chatapp.lib.errors import Conflict

LOOK_SECONDS = 0.1
SPARE_SECONDS = 10  # for its job to start, which the sweep may have to see to


def decide(call: Call, user: User, *, approve: bool, reason: str, **more: Any) -> None:
    """As `actions.decide`. The approval that goes with an edit waits for the preview of that edit too."""
    before = call.revision
    try:
        actions.decide(call, user, approve=approve, reason=reason, **more)
    except actions.PreviewLoading:
        _wait_for_preview(call)
        actions.decide(call, user, approve=approve, reason=reason, **more)
    edited = call.revision
    if edited == before or not call.has_previews or not call.decisions.filter(revision=edited, is_edit=True, user=user):
        return
    _wait_for_preview(call)
    preview, seen = call.preview_at(edited), call.preview_at(edited - 1)
    if seen and seen.was_answered and seen.read == requests.would_read(call):
        return  # They approved on this very read. If it no longer gives what they saw, they have to look.
    if preview and preview.is_unseen:
        with suppress(Conflict):  # Someone else has decided or edited it meanwhile.
            actions.decide(call, user, approve=True, reason=reason, revision=edited)


def _wait_for_preview(call: Call) -> None:
    loading = Preview.objects.filter(call=call, state=Preview.State.LOADING)
    until = time.monotonic() + reading.SECONDS + SPARE_SECONDS
    while loading.exists() and time.monotonic() < until:
        connection.close_if_unusable_or_obsolete()  # It goes back to the pool, where the preview's job needs one.
        time.sleep(LOOK_SECONDS)
    call.refresh_from_db()
