"""Whether a waiting call's card warns of anything. Such a call is approved only on its card, never by a shortcut.

The keys are the cards' `data-caution` names, where they have one. A test holds the two together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy

from chatapp.calls.gate import twins
from chatapp.calls.gate.facts import find_undeclared
from chatapp.calls.models import Call, Preview
from chatapp.calls.sending import delays
from chatapp.lib import scrub
from chatapp.lib.masking import spans
from chatapp.lib.related import prefetch, related
from chatapp.lib.text import reveal
from chatapp.servers.models import Tool

State = Call.State

WORDS = {
    "restored": gettext_lazy("It may already have run."),
    "twin": gettext_lazy("There is an identical call."),
    "late": gettext_lazy("Its server answered late."),
    "preview": gettext_lazy("Its preview has changed."),
    "preview_loading": gettext_lazy("Its preview has not arrived yet."),
    "preview_failed": gettext_lazy("It has no preview."),
    "preview_partial": gettext_lazy("Its preview comes with a warning."),
    "edited": gettext_lazy("Its arguments were edited."),
    "undeclared": gettext_lazy("It has an argument that the tool does not declare."),
    "hidden": gettext_lazy("It has hidden characters."),
    "session": gettext_lazy("Its server's session was lost."),
    "delay": gettext_lazy("It cannot be sent yet."),
    "question": gettext_lazy("A question about it is open."),
    "comment": gettext_lazy("It has a comment."),
    "note": gettext_lazy("Its card has a warning."),  # the gate's: a rule's doubts, kept calls, a hold and more
}


@dataclass(frozen=True)
class _Around:
    """What depends on rows other than the call's own."""

    tool: Tool | None
    has_twin: bool
    is_delayed: bool
    goes_with_others: bool


def of(call: Call) -> list[str]:
    """Keys of `WORDS`, the gravest first. It asks what the card asks."""
    goes_with_others = call.hosted and _sent_with(call.pk, call.run_id, call.server_id).exists()
    around = _Around(call.find_tool(), bool(twins.of(call)), bool(delays.why_unsent(call)), goes_with_others)
    return _found(call, around)


def of_each(calls: list[Call]) -> dict[UUID, list[str]]:
    """The same for a list of pending calls, in a few queries. It is for showing them: a vote asks `of`."""
    if not calls:
        return {}
    prefetch(calls, "requirements")
    prefetch([call for call in calls if call.has_previews], "previews")
    prefetch([call for call in calls if call.has_comments], "comments")
    stored = Tool.objects.filter(server__in={call.server_id for call in calls}, name__in={call.tool for call in calls})
    tools: dict[tuple[int | None, str], Tool] = {(tool.server_id, tool.name): tool for tool in stored}
    identical = Call.objects.filter(fingerprint=OuterRef("fingerprint")).exclude(pk=OuterRef("pk"))
    public = identical.filter(~Q(server_name__startswith="my:") | Q(requester=OuterRef("requester")))
    ran = public.filter(Q(state=State.SUCCEEDED) | Q(late_answer=State.SUCCEEDED))
    facts = Call.objects.filter(pk__in=[call.pk for call in calls]).values_list(
        "pk",
        Exists(identical.in_doubt()),
        Exists(public.filter(state__in=Call.OPEN)),
        Exists(ran.filter(finished_at__gte=timezone.now() - twins.WINDOW)),
        Exists(Call.objects.filter(run=OuterRef("run"), state=State.UNKNOWN)),
        Exists(_sent_with(OuterRef("pk"), OuterRef("run"), OuterRef("server"))),
    )
    by_key = {pk: rest for pk, *rest in facts.order_by()}
    found = {}
    for call in calls:
        twin_in_doubt, twin_is_open, twin_ran, waits_for_settling, has_company = by_key[call.pk]
        tool = tools.get((call.server_id, call.tool))
        has_twin = twin_in_doubt or ((twin_is_open or twin_ran) and not (tool and tool.claims_read_only))
        is_delayed = waits_for_settling or call.retry_at is not None
        found[call.pk] = _found(call, _Around(tool, has_twin, is_delayed, call.hosted and has_company))
    return found


def _sent_with(pk: Any, run: Any, server: Any) -> Any:
    return Call.objects.unsent().filter(run=run, server=server).exclude(pk=pk)


def _found(call: Call, around: _Around) -> list[str]:
    preview, arguments = call.preview, call.arguments
    names = [call.tool, call.tool_title, call.server_label]
    applies = {
        "restored": call.was_restored or call.confirm_after,
        "twin": around.has_twin,
        "late": call.late_answer,
        "preview": call.has_previews and any(each.is_change for each in related(call, "previews")),
        "preview_loading": preview and preview.is_loading,
        "preview_failed": preview and not preview.is_loading and not preview.is_ready,
        "preview_partial": preview and preview.is_ready and (around.goes_with_others or _may_mislead(preview)),
        "edited": call.is_edited,
        "undeclared": find_undeclared(arguments, around.tool),
        "hidden": any(reveal(text) != text for text in _texts([arguments, names])),
        "session": call.session_was_lost,
        "delay": around.is_delayed,
        "question": any(each.is_open for each in call.stored_comments),
        "comment": call.has_comments,
        "note": call.note and not _only_tells_of_a_grant(call),
    }
    return [key for key in WORDS if applies[key]]


def _may_mislead(preview: Preview) -> bool:
    """It was shortened, or it is a diff that hides a change or has one in every line's end."""
    if not preview.is_whole:
        return True
    if preview.after is not None and ("\r\n" in preview.text) != ("\r\n" in preview.after):
        return True
    is_diff = preview.after is not None or "@@ -" in preview.text
    return is_diff and any(mask in preview.text + (preview.after or "") for mask in (spans.MASK, scrub.MASK))


def _only_tells_of_a_grant(call: Call) -> bool:
    """The gate lets no grant stand in for a call that it has doubts about."""
    return "grant" in call.basis and not any(need.is_stuck for need in call.stored_requirements)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for entry in value:
            yield from _texts(entry)
