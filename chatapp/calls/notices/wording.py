"""What notices say. They leave Sayso, so they hold no result, chat text, reason or note, and only masked arguments."""

import json
import re
from dataclasses import replace
from typing import Any

from django.urls import reverse
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.calls.gate import stages
from chatapp.calls.gate.votes import has_approved, tally_by_group
from chatapp.calls.models import Call, Comment
from chatapp.lib.text import reveal
from chatapp.notifications.actions import News
from chatapp.notifications.models import Notice
from chatapp.servers.models import Controls, Server, Tool
from chatapp.servers.schemas import undeclared

State, Event = Call.State, Notice.Event
MOST_FIELDS = 10
LONGEST_NAME = 60
LONGEST_VALUE = 120
LONGEST_CAUSE = 500

_ENDINGS: dict[str, tuple[str, str]] = {
    State.SUCCEEDED: ("Ran", "It was approved, and it ran."),
    State.FAILED: ("Failed", "It was approved, but it failed."),
    State.DENIED: ("Denied", "It was denied, and did not run."),
    State.BLOCKED: ("Blocked", "It was blocked while it waited, and did not run."),
    State.EXPIRED: ("Expired", "It was not approved in time, and did not run."),
    State.CANCELLED: ("Withdrawn", "It was withdrawn, and did not run."),
}


def waiting(call: Call, event: str) -> News:
    assert call.expires_at
    owners = call.requester and call.requester.owners
    own = f"1 from {_line(owners.name)}" if owners else "the requester's"
    who = " and ".join(
        f"{each.missing} from {_line(each.whom)}" if each.whom else own
        for each in tally_by_group(call.requirements.all())
        if each.missing
    )
    heading = "Needs approval"
    if event == Event.EXPIRING:
        heading = "Expires soon"
    elif call.preview and call.preview.is_change:
        heading = "Changed, needs approval"
    elif call.is_edited:
        heading = "Edited, needs approval"
    status = f"Approvals needed: {who}. It expires on {call.expires_at:%Y-%m-%d at %H:%M} UTC."
    return _of_call(call, event, heading, status)


def stuck(call: Call) -> News:
    """For admins, who see its record and not its card."""
    causes = [stages.why_stuck(need) for need in call.stored_requirements if need.is_stuck]
    news = _of_call(call, Event.STUCK, "Nobody can decide", _line(causes[0], LONGEST_CAUSE))
    return replace(news, path=reverse("call_activity", args=[call.pk]))


def asking(call: Call, event: str) -> News:
    if event == Event.SIGN_IN:
        return _of_call(call, event, "Needs your sign-in", "It is sent as soon as you have signed in to its server.")
    return _of_call(call, event, "Needs your answer", "Its server has a question, and the call waits for the answer.")


def commented(call: Call, comment: Comment) -> News:
    if comment.is_question:
        status = f"{_line(comment.username)} has a question about it, which you can read and answer in Sayso."
        return _of_call(call, Event.COMMENT, "A reviewer asks", status)
    who = "The agent" if comment.by_agent else _line(comment.username)
    is_answer = any(each.is_answered for each in call.stored_comments)
    status = f"{who} has written a comment on it, which you can read in Sayso. It still needs approval."
    return _of_call(call, Event.COMMENT, "Answered" if is_answer else "New comment", status)


def story_shown(call: Call) -> News:
    status = f"{_line(call.requester_name)} has shown you more of the chat, in Sayso. It still needs approval."
    return _of_call(call, Event.COMMENT, "More of the chat", status)


def in_doubt(call: Call) -> News:
    status = "It was sent, but no answer came. Someone has to check whether it ran, and settle it."
    return _of_call(call, Event.UNKNOWN, "Outcome unknown", status)


def finished(call: Call) -> News:
    heading, status = _ENDINGS[call.state]
    if call.settled:
        heading = "Settled"
        status = f"A person checked: it {'ran' if call.state == State.SUCCEEDED else 'did not run'}."
    elif call.state in (State.CANCELLED, State.EXPIRED) and call.started_at:
        status = "It was sent, and ended at a question from its server."
    elif call.state == State.EXPIRED and call.approved_at:
        status = "It was approved, but could not be sent in time, and did not run."
    elif call.state == State.DENIED and (vote := call.decisions.last()):
        status = f"It was denied by {_line(vote.username)}, and did not run."
    return _of_call(call, Event.FINISHED, heading, status)


def not_asked(call: Call, user: User) -> News:
    """What takes the place of `waiting` in a message that can be updated. It stays the same while the call runs."""
    if call.state == State.PENDING and call.expires_at and call.expires_at <= timezone.now():
        heading, status = _ENDINGS[State.EXPIRED]
    elif call.state == State.PENDING and has_approved(call, user):
        heading, status = "You approved", "It waits for someone else."
    elif call.state == State.PENDING:
        heading, status = "Waits for others", "It does not need your approval now."
    elif call.state in (State.DENIED, State.BLOCKED, State.EXPIRED, State.CANCELLED):
        return finished(call)
    elif call.approvers:
        heading, status = "Approved", f"It was approved by {', '.join(map(_line, call.approvers))}."
    else:
        heading, status = "No longer waiting", "It no longer needs approval."
    return _of_call(call, Event.FINISHED, heading, status)


def shows_all(call: Call) -> bool:
    """Whether its notices have every name and argument just as it is: none clipped, escaped, masked or left out."""
    names = [call.title, call.tool, call.server_label, call.requester_name, call.agent_name]
    exact = [f"  {name}: {_as_text(value)}" for name, value in call.arguments.items()]
    fields = _of_call(call, "", "", "-").text.split("\n")[3:]  # after the opening, the status and a gap
    # A run of spaces can wrap, so that what follows looks like another argument. So can a name with a colon.
    if any(re.search(r"\s{3}", line.removeprefix("  ")) for line in exact):
        return False
    if any(":" in name or name != name.strip() for name in call.arguments):
        return False
    return fields == exact and all(_line(name) == name for name in names)


def held(server: Server, tools: list[Tool]) -> News:
    names = [_line(tool.name) for tool in tools[:MOST_FIELDS]]
    more = f" and {len(tools) - len(names)} more" if len(tools) > len(names) else ""
    text = (
        f"The server {server.label} has changed or added: {', '.join(names)}{more}.\n"
        "Nobody can use a held tool until the server's owner accepts the change."
    )
    title = f"{'A tool is' if len(tools) == 1 else f'{len(tools)} tools are'} held on {server.label}"
    data = {"server": server.label, "server_id": server.pk, "tools": [tool.name for tool in tools]}
    return News(Event.HELD, title, text, reverse("server", args=[server.pk]), data)


def _of_call(call: Call, event: str, heading: str, status: str) -> News:
    masked = Controls.current().masker.data(call.arguments)
    declared = undeclared.without(masked, call.basis.get("undeclared", {}))  # a notice has no way to mark the others
    shown = {_line(name): _clipped(value) for name, value in list(declared.items())[:MOST_FIELDS]}
    # Indented and one line each, so that an argument cannot pass for our own words.
    fields = [f"  {name}: {_line(_as_text(value), LONGEST_VALUE)}" for name, value in shown.items()]
    if len(masked) > len(shown):
        fields.append(f"  and {len(masked) - len(shown)} more")
    edited = " Its arguments were edited." * call.is_edited
    who = _line(call.requester_name)
    if call.agent_id:
        who = f"{who}, through the agent “{_line(call.agent_name)}”,"
    opening = f"{who} asked for {_line(call.tool)} on {_line(call.server_label)}.{edited}"
    data = {
        "call": str(call.pk),
        "revision": call.revision,
        "state": call.state,
        "server": call.server_label,
        "tool": call.tool,
        "requester": call.requester_name,
        "origin": call.origin,
        "agent": call.agent_name if call.agent_id else None,
        "reviewers": sorted({need.group_name for need in call.requirements.all() if need.is_reached} - {""}),
        "arguments": shown,
        "arguments_clipped": shown != masked,
        "expires_at": call.expires_at and call.expires_at.isoformat(),
    }
    text = "\n".join([opening, status, *([""] if fields else []), *fields])
    return News(event, f"{heading}: {_line(call.title)}", text, call.get_absolute_url(), data)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clipped(value: Any) -> Any:
    text = _as_text(value)
    return value if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 1]}…"


def _line(text: str, limit: int = LONGEST_NAME) -> str:
    line = reveal(text[: limit + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
