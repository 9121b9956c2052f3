"""The record of past calls, and the audit log."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe
from django_stubs_ext import StrOrPromise

from chatapp.accounts.models import User
from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.calls.evidence import integrity, receipts
from chatapp.calls.models import Call, Decision
from chatapp.calls.review import activity, rule_figures
from chatapp.lib import exports
from chatapp.lib.data import as_object
from chatapp.lib.errors import Conflict, Refused
from chatapp.web.presenters import paging
from chatapp.web.presenters.cards import STATE_WORDS, Card
from chatapp.web.requests import Request, cleaned, require_overseer, showing_refusals

_STATES = [("", gettext_lazy("Any")), *STATE_WORDS.items()]
_ORIGINS = [
    ("", gettext_lazy("Any")),
    ("chat", gettext_lazy("A chat")),
    ("hand", gettext_lazy("By hand")),
    ("agent", gettext_lazy("An agent")),
]
VERIFIED_ON_SIGHT = 10_000
USUAL_DAYS = 30
_STEPS = {
    "call.proposed": gettext_lazy("The model asked for it"),
    "call.pending": gettext_lazy("Held for approval"),
    "call.reviewed": gettext_lazy("Its rules changed"),
    "call.advanced": gettext_lazy("An approval counted towards a stage"),
    "call.escalated": gettext_lazy("A stage was escalated to more people"),
    "call.rerouted": gettext_lazy("Whom its stages ask changed"),
    "call.recounted": gettext_lazy("Which approvals count changed"),
    "call.delayed": gettext_lazy("It could not be sent, and waited to be tried again"),
    "call.restored": gettext_lazy("Restored from a backup, without its approvals. It may have run"),
    "call.doubted": gettext_lazy("Sayso was away, and may have come back from a snapshot. It may have run"),
    "call.commented": gettext_lazy("A comment was written"),
    "call.story_shown": gettext_lazy("Turns of the chat were shown to its reviewers"),
    "call.story_withdrawn": gettext_lazy("Shown turns of the chat were taken back"),
    "call.kept": gettext_lazy("Kept waiting while its chat went on"),
    "call.joined": gettext_lazy("The model asked for it again, and no second call was made"),
    "call.edited": gettext_lazy("Arguments edited"),
    "call.previewed": gettext_lazy("Its preview arrived"),
    "call.preview_asked": gettext_lazy("Its preview was tried again"),
    "call.preview_dropped": gettext_lazy("A preview came that was no longer needed"),
    "call.rechecked": gettext_lazy("Its preview was run again, and had not changed"),
    "call.recheck_failed": gettext_lazy("Its preview could not be run again"),
    "call.preview_changed": gettext_lazy("Its preview had changed, so it lost its approvals"),
    "call.preview_outdated": gettext_lazy("Its preview had changed while its server waited for an answer"),
    "call.approved": gettext_lazy("Cleared to be sent"),
    "call.running": gettext_lazy("Sending began"),
    "call.needs_input": gettext_lazy("The server asked a question"),
    "call.answered": gettext_lazy("The question was answered"),
    "call.cancel_asked": gettext_lazy("Asked to stop"),
    "call.repeated": gettext_lazy("Sent again"),
    "call.succeeded": gettext_lazy("Ran"),
    "call.unknown": gettext_lazy("No answer came"),
    "call.answered_late": gettext_lazy("The server answered after all, and contradicted the settlement"),
    "call.cancelled": gettext_lazy("Withdrawn"),
    "call.failed": gettext_lazy("Failed"),
    "call.denied": gettext_lazy("Denied"),
    "call.blocked": gettext_lazy("Blocked"),
    "call.expired": gettext_lazy("Expired"),
}


@dataclass(frozen=True)
class Row:
    """An audit row, as a page shows it."""

    entry: Entry
    actor: str
    is_of_agent: bool = False  # the row is about an agent's call
    is_only_edit: bool = False  # the row is of a vote that came with an edit, and approved nothing

    @classmethod
    def for_entries(cls, entries: Iterable[Entry], *, is_of_agent: bool = False) -> list["Row"]:
        entries = list(entries)
        ids = {entry.actor_id for entry in entries if isinstance(entry.actor_id, int)}
        names: dict[int | None, str] = {None: "", **dict(User.objects.filter(pk__in=ids).values_list("pk", "username"))}
        deleted = _("deleted user %(actor_id)s")
        votes = [as_object(entry.facts).get("decision") if entry.action == "call.vote" else None for entry in entries]
        edits = Decision.objects.filter(pk__in=[pk for pk in votes if isinstance(pk, int)], is_edit=True)
        only_edits = [edit.pk for edit in edits.only("is_edit", "discount") if edit.is_only_edit]
        return [
            cls(
                entry,
                names.get(entry.actor_id, deleted % {"actor_id": entry.actor_id}),
                is_of_agent,
                vote in only_edits,
            )
            for entry, vote in zip(entries, votes, strict=True)
        ]

    @property
    def call_id(self) -> UUID | None:
        with suppress(ValueError):
            return UUID(str(self.entry.subject_id)) if self.entry.action[:5] == "call." else None
        return None

    @property
    def token_id(self) -> object:
        return as_object(self.entry.facts).get("api_token")

    @property
    def is_agents_note(self) -> bool:
        """Its actor only owns the agent, and did not write it."""
        return self.entry.action == "call.commented" and bool(as_object(self.entry.facts).get("by_agent"))

    @property
    def words(self) -> str:
        action, facts = str(self.entry.action), as_object(self.entry.facts)
        if self.is_only_edit:
            return _("The edit did not count as an approval")
        if action == "call.vote":
            return _("Approval given") if facts.get("approve") else _("Denial given")
        if action == "call.previewed" and facts.get("state") == "failed":
            return _("No preview could be made")
        if self.is_agents_note:
            return _("The agent wrote a note")
        if action == "call.proposed" and facts.get("by_hand"):
            return _("Asked for by hand")
        if action == "call.proposed" and self.is_of_agent:
            return _("An agent asked for it")
        return str(_STEPS.get(action) or action.removeprefix("call.").capitalize())


def _day(label: StrOrPromise) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],  # 01/02/2026 is another day on each side of the Atlantic
        widget=forms.DateInput(attrs={"type": "date"}),
        error_messages={"invalid": gettext_lazy("Write the day as year-month-day, such as 2026-01-31.")},
    )


class FilterForm(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, max_length=200)
    state = forms.ChoiceField(label=gettext_lazy("State"), required=False, choices=_STATES)
    server = forms.CharField(label=gettext_lazy("Server"), required=False, max_length=200)
    tool = forms.CharField(label=gettext_lazy("Tool"), required=False, max_length=200)
    requester = forms.CharField(label=gettext_lazy("Asked by"), required=False, max_length=200)
    origin = forms.ChoiceField(label=gettext_lazy("Origin"), required=False, choices=_ORIGINS)
    agent = forms.CharField(label=gettext_lazy("Agent"), required=False, max_length=200)
    decided_by = forms.CharField(label=gettext_lazy("Decided by"), required=False, max_length=200)
    since = _day(gettext_lazy("From"))
    until = _day(gettext_lazy("To"))

    @property
    def narrowing(self) -> list[str]:
        """The filters in use, besides the search."""
        return [name for name in self.changed_data if name != "q"]

    @property
    def query(self) -> str:
        return urlencode({name: self.data[name] for name in self.changed_data})


@require_safe
def index(request: Request) -> HttpResponse:
    form, calls = FilterForm(request.GET), Call.objects.none()
    number = paging.number_in(request.GET.get("page"))
    if form.is_valid():
        with showing_refusals(form):
            calls = activity.find(request.user, activity.Filters(**form.cleaned_data), first=number * paging.SIZE + 1)
    page = paging.page(calls, number)
    cards = Card.for_calls([seen.call for seen in activity.shown_to(request.user, page.rows)], request.user)
    context = {"form": form, "page": page, "cards": cards, "query": form.query}
    return render(request, "activity/index.html", context, status=Refused.status if form.errors else 200)


@require_safe
def figures(request: Request) -> HttpResponse:
    given = request.GET.copy()
    if "since" not in given and "until" not in given:  # Counting a million calls takes many seconds.
        given["since"] = str(timezone.localdate() - timedelta(days=USUAL_DAYS - 1))
    form, rules = FilterForm(given), []
    if form.is_valid():
        with showing_refusals(form):
            rules = rule_figures.by_rule(request.user, activity.Filters(**form.cleaned_data))
    context = {"form": form, "rules": rules, "query": form.query}
    return render(request, "activity/rules.html", context, status=Refused.status if form.errors else 200)


@require_safe
def export(request: Request) -> StreamingHttpResponse:
    filters = activity.Filters(**cleaned(FilterForm(request.GET)))
    return activity.export(activity.find(request.user, filters), _format(request))


def _format(request: Request) -> str:
    if (kind := request.GET.get("format", "csv")) not in exports.TYPES:
        raise Refused(_("The format must be %(formats)s.") % {"formats": _(" or ").join(exports.TYPES)})
    return kind


def _check_on_record(request: Request, pk: UUID) -> None:
    get_object_or_404(Call.objects.on_record_for(request.user).only("pk"), pk=pk)


@require_safe
def show(request: Request, pk: UUID) -> HttpResponse:
    _check_on_record(request, pk)
    history, fault = integrity.history_of(pk), None
    try:
        integrity.check(history)
    except Conflict as error:
        fault = error
    [seen] = activity.shown_to(request.user, [history.call])
    in_full = bool(activity.in_full(request.user, [history.call]))
    context = {
        "seen": seen,
        "call": seen.call,
        "card": Card.for_calls([seen.call], request.user)[0],
        "steps": Row.for_entries(history.entries, is_of_agent=history.call.origin == "agent"),
        "fault": fault,
        "in_full": in_full,
        "salt": receipts.salt_of(seen.call) if in_full else "",
    }
    return render(request, "activity/show.html", context)


@require_safe
def receipt(request: Request, pk: UUID) -> HttpResponse:
    _check_on_record(request, pk)
    return receipts.download(pk)


@require_safe
def key(request: Request) -> HttpResponse:
    return receipts.download_key()


@require_safe
def log(request: Request) -> HttpResponse:
    require_overseer(request)
    entries = Entry.objects.order_by("-id")
    page = Paginator(entries, paging.SIZE).get_page(request.GET.get("page"))
    context: dict[str, Any] = {"page": page}
    try:
        context["rows"] = Row.for_entries(chain.read(entries[(page.number - 1) * paging.SIZE :][: paging.SIZE]))
        context["first"], context["head"] = chain.verify_latest(VERIFIED_ON_SIGHT)
    except chain.Broken as fault:
        context["fault"] = fault
    return render(request, "activity/log.html", context)


@require_safe
def export_log(request: Request) -> StreamingHttpResponse:
    require_overseer(request)
    return exports.download("audit", _format(request), chain.COLUMNS, map(chain.exported, chain.entries()))
