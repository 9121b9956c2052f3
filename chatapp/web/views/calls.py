"""The queue, and what people do to a call."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Grant
from chatapp.calls.models.calls import find_visible
from chatapp.calls.previews import running
from chatapp.calls.review import actions
from chatapp.calls.sending import answering
from chatapp.lib import error_pages
from chatapp.lib.errors import Forbidden
from chatapp.web.forms.arguments import ArgumentsForm
from chatapp.web.forms.questions import forms_for
from chatapp.web.presenters import queue_screen
from chatapp.web.presenters.argument_rows import MissedEdits
from chatapp.web.presenters.previews.shown import ShownPreview
from chatapp.web.requests import Request, cleaned, done, posted, showing_refusals


class RevisionForm(forms.Form):
    revision = forms.IntegerField()


class DecisionForm(RevisionForm):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    grant = forms.ChoiceField(choices=Grant.Scope, required=False)
    reason = forms.CharField(required=False)


class SettlementForm(forms.Form):
    ran = forms.ChoiceField(choices=[("yes", "It ran"), ("no", "It did not run")])
    reason = forms.CharField(required=False)


class AnswerForm(forms.Form):
    question = forms.IntegerField()
    action = forms.ChoiceField(choices=[(action, action) for action in ("accept", "decline", "cancel")])


def visible_call(request: Request, pk: UUID) -> Call:
    if call := find_visible(request.user, pk):
        return call
    raise Http404


@require_safe
def show(request: Request, pk: UUID | None = None) -> HttpResponse:
    """The queue, with this call or else its first one open."""
    if pk and not Call.objects.visible_to(request.user).filter(pk=pk).exists():
        # Notices lead here, and a channel also reaches admins who do not review the call. They may see its record.
        if Call.objects.on_record_for(request.user).filter(pk=pk).exists():
            return redirect("call_activity", pk)
        why = _("This call does not exist, or is not yours to see. A later stage sees it when its turn comes.")
        return error_pages.show(request, 404, _("Nothing here"), why)
    context = queue_screen.queue(request.user, request.GET, pk)
    filters = queue_screen.filter_choices(request.user, context["chosen"])
    return render(request, "queue/show.html", {**context, "filters": filters, "opened": bool(pk)})


@require_POST
def decide(request: Request, pk: UUID) -> HttpResponse:
    call = visible_call(request, pk)
    data = cleaned(DecisionForm(request.POST))
    approve = data.pop("decision") == "approve"
    actions.decide(call, request.user, approve=approve, **data)
    return done()


def edit(request: Request, pk: UUID) -> HttpResponse:
    """A dialog. It comes back with what was typed into it, if the edit is refused."""
    call = visible_call(request, pk)
    if not may_vote(call, request.user):
        raise Forbidden(_("This call is not yours to decide."))
    if call.has_fixed_arguments:
        return render(request, "calls/edit.html", {"call": call})
    tool = call.find_tool()
    schema = tool.input_schema if tool else {}
    seen = RevisionForm(request.POST)
    if seen.is_valid() and (missed := MissedEdits.since(call, seen.cleaned_data["revision"])):
        return _catch_up(request, schema, missed)
    form = ArgumentsForm(schema, call.arguments, posted(request), initial={"revision": call.revision})
    if form.is_valid():
        with showing_refusals(form):
            data = {name: form.cleaned_data[name] for name in ("reason", "revision", "arguments")}
            actions.decide(call, request.user, approve=True, **data)
            return done()
    return _show_editor(request, call, form)


def _catch_up(request: Request, schema: dict[str, Any], missed: MissedEdits) -> HttpResponse:
    """Nothing is saved, because saving approves, and the reviewer has yet to see what the others changed."""
    form = ArgumentsForm(schema, missed.seen, request.POST)
    if not form.is_valid():
        return _show_editor(request, missed.call, form)
    initial = {"revision": missed.call.revision, "reason": form.cleaned_data["reason"]}
    form = ArgumentsForm(schema, missed.merge(form.cleaned_data["arguments"]), initial=initial)
    return _show_editor(request, missed.call, form, missed)


def _show_editor(request: Request, call: Call, form: ArgumentsForm, missed: MissedEdits | None = None) -> HttpResponse:
    form.fields["reason"].widget.attrs["data-note"] = call.pk
    if refused := next((field for field in form.visible_fields() if field.errors), None):
        refused.field.widget.attrs["autofocus"] = True  # a long dialog opens at its top, far from the cause
    shown = ShownPreview.of(call, request.user)
    return render(request, "calls/edit.html", {"call": call, "form": form, "missed": missed, "shown": shown})


@require_POST
def retry_preview(request: Request, pk: UUID) -> HttpResponse:
    running.try_again(visible_call(request, pk), request.user)
    return done()


@require_POST
def settle(request: Request, pk: UUID) -> HttpResponse:
    call = visible_call(request, pk)
    data = cleaned(SettlementForm(request.POST))
    actions.settle(call, request.user, ran=data["ran"] == "yes", reason=data["reason"])
    return done()


@require_POST
def withdraw(request: Request, pk: UUID) -> HttpResponse:
    actions.withdraw(visible_call(request, pk), request.user)
    return done()


@require_POST
def answer(request: Request, pk: UUID) -> HttpResponse:
    call = visible_call(request, pk)
    data = cleaned(AnswerForm(request.POST))
    question = answering.open_question(call, request.user, data["question"])
    contents = {}
    if data["action"] == "accept":
        for key, form in forms_for(question, request.POST).items():
            cleaned(form)
            contents[key] = form.content
    answering.answer(call, request.user, question.pk, data["action"], contents)
    return done()


@require_POST
def cancel(request: Request, pk: UUID) -> HttpResponse:
    answering.cancel(visible_call(request, pk), request.user)
    return done()
