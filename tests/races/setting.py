"""Steps that a race needs one by one, and that jobs would otherwise take by themselves."""

from functools import partial

from chatapp import jobs
from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.chats.models import Turn
from chatapp.jobs import registry
from tests.people import refund


def waiting_call(team):
    """A refund that waits for Finance. From here on, a job runs only when the test runs it."""
    chat, call = team.propose(refund)
    team.run(jobs.stop())
    return chat, call


def approved_call(team):
    chat, call = waiting_call(team)
    assert team.finance.approve(call).json()["state"] == "approved"
    return chat, call


def job(team, name, subject):
    return lambda: team.run(registry.run(name, str(subject), ""))


def sender(team, call):
    return job(team, "send_call", call["id"])


def state_of(call):
    return Call.objects.get(pk=call["id"]).state


def answerers(team, *people):
    """Each person sends a message in a new chat. Returns, for each, the job that asks the model."""
    team.run(jobs.stop())
    turns = [Turn.objects.get(conversation=person.start()["id"]) for person in people]
    return [job(team, "advance_turn", turn.pk) for turn in turns]


def approver(person, call, **body):
    return partial(person.approve, call, **body)


def logged(*actions):
    return list(Entry.objects.filter(action__in=actions).values_list("action", flat=True))
