"""A requester's part in a call that is under way."""

from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from chatapp.calls.sending import answering
from chatapp.web.forms.questions import AnswerForm, forms_for
from chatapp.web.forms.reading import cleaned
from chatapp.web.requests import Request, done
from chatapp.web.views.calls import visible_call


@require_POST
def answer(request: Request, pk: UUID) -> HttpResponse:
    call = visible_call(request, pk)
    data = cleaned(AnswerForm(request.POST))
    question = answering.open_question(call, request.user, data["question"])
    forms = forms_for(question, request.POST) if data["action"] == "accept" else {}
    for form in forms.values():
        cleaned(form)
    answering.answer(call, request.user, question.pk, data["action"], {key: forms[key].content for key in forms})
    return done()


@require_POST
def cancel(request: Request, pk: UUID) -> HttpResponse:
    answering.cancel(visible_call(request, pk), request.user)
    return done()
