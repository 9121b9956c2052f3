"""What a requester can do about a call that is under way: answer its server, or cancel it."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts.models import User
from chatapp.accounts.owners import acts_for, speaks_for
from chatapp.audit.actions import record
from chatapp.calls import gate, states
from chatapp.calls.gate import reading_ahead
from chatapp.calls.models import Call, Question
from chatapp.calls.sending import questions
from chatapp.lib import locks, schemas
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.live import topics
from chatapp.servers.mcp.elicitation import Kind
from chatapp.servers.schemas import arguments

State = Call.State


def answer(call: Call, user: User, question_id: int, action: str, contents: dict[str, dict[str, Any]]) -> None:
    """`action` is accept, decline or cancel. `contents` has the values of each form that is accepted, by its key."""
    reading_ahead.of_calls(call)
    _store_answers(call, user, question_id, action, contents)


@locks.transaction()
def _store_answers(call: Call, user: User, question_id: int, action: str, contents: dict[str, dict[str, Any]]) -> None:
    states.lock(call.pk)
    question = open_question(call, user, question_id)
    if unknown := contents.keys() - question.asked.keys():
        raise Refused(_("The server did not ask “%(unknown)s”.") % {"unknown": min(unknown)[:80]})
    answers = {key: _answer(request, action, contents.get(key, {})) for key, request in question.asked.items()}
    if question.is_held:
        if gate.resume(call, user):
            questions.keep_answers(question, answers, user)
            live.publish(topics.call(call.pk), "answered")
        return
    questions.keep_answers(question, answers, user)
    if question.kind == Kind.BEFORE and action != "accept":
        states.move(call, State.CANCELLED, user, note=f"Withdrawn: {user.username} did not open the server's page.")
    else:
        states.follow(call, call.state)


def open_question(call: Call, user: User, question_id: int | None = None) -> Question:
    call.refresh_from_db()
    if not speaks_for(user, call.requester):
        raise Forbidden(_("Only the person who asked for a call can answer its server."))
    question = call.questions.last()
    is_open = question and call.state == State.NEEDS_INPUT and question.answers is None
    if not question or not is_open or question_id not in (None, question.pk):
        raise Conflict(_("This question is no longer open."))
    if question.expires_at <= timezone.now():
        raise Conflict(_("This question has expired."))
    return question


def _answer(request: dict[str, Any], action: str, content: dict[str, Any]) -> dict[str, Any]:
    if action != "accept" or "url" in request:
        return {"action": action}
    described, required = schemas.properties(request["schema"]), schemas.required(request["schema"])
    asked = [*described, *required]
    for name, value in arguments.accept(content).items():
        if name not in asked:
            raise Refused(_("The server did not ask for “%(name)s”.") % {"name": name[:80]})
        is_choices = isinstance(value, list) and len(value) <= 1000 and all(isinstance(each, str) for each in value)
        if isinstance(value, list | dict) and not is_choices:
            raise Refused(
                _("“%(name)s” must be text, a number, true or false, or a list of texts.") % {"name": name[:80]}
            )
        _check_date(name, value, described.get(name, {}).get("format"))
    content = schemas.defaults(request["schema"]) | content
    # Null leaves an optional value out, in spite of its default.
    content = {name: value for name, value in content.items() if value is not None or name in required}
    arguments.check(content, request["schema"], "The answers do not fit the question")
    return {"action": action, "content": content}


def _check_date(name: str, value: Any, form: Any) -> None:
    if not isinstance(value, str) or form not in ("date", "date-time"):
        return
    with suppress(ValueError):
        if form == "date" and date.fromisoformat(value).isoformat() == value:
            return
        if form == "date-time" and datetime.fromisoformat(value.upper()).tzinfo:
            return
    if form == "date":
        raise Refused(_("“%(name)s” must be a date, such as 2027-03-01.") % {"name": name[:80]})
    raise Refused(_("“%(name)s” must be a date and time, such as 2027-03-01T17:00:00Z.") % {"name": name[:80]})


@locks.transaction()
def cancel(call: Call, user: User) -> None:
    """Ask the server to stop. It may finish all the same, so the outcome is then unknown."""
    states.refresh(call)
    if not acts_for(user, call.requester):
        raise Forbidden(_("Only the person who asked can cancel a call."))
    if call.state != State.RUNNING:
        raise Conflict(_("This call is not running."))
    if call.hosted:
        raise Conflict(_("The provider runs this call, so Sayso cannot cancel it."))
    Call.objects.filter(pk=call.pk).update(cancel_asked=True)
    record("call.cancel_asked", call, user)
    live.publish(topics.call(call.pk), "cancel")
