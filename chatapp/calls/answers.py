"""What a model is told of how its call ended, in a chat or through the gateway."""

from chatapp.calls.models import Call

State = Call.State

_LEAVE_IT = "Do not try it again."
_RESTORED = "Sayso may have been restored from a backup, and the call may have run once before that. Tell the user so."
_SESSION_LOST = (
    "The earlier session with this server had ended before this call. Whatever earlier calls left open in it, such as "
    "a page, a login or a working folder, is gone. If this call relied on that, do not trust its result: tell the "
    "user, and set that up again before you go on. Do not repeat earlier calls whose effects last."
)


def answer_for(call: Call) -> str:
    """Each call has exactly one answer, made from its row."""
    return "\n".join([*notes_before(call), outcome_of(call), *notes_after(call)])


def notes_before(call: Call) -> list[str]:
    if not call.is_edited:
        return []
    return [
        f"A person changed this call's arguments to {call.arguments_json}. Do not try the original again, "
        "and tell the user of the change. With the new arguments:"
    ]


def notes_after(call: Call) -> list[str]:
    notes = []
    if call.session_was_lost:
        notes.append(_SESSION_LOST)
    if call.was_restored:
        notes.append(_RESTORED)
    return notes


def rules_say(call: Call) -> str:
    """With a space before it. An admin wrote it for the model, unlike a rule's name and condition."""
    return "".join(f' The rule says: "{message}"' for message in call.rule_messages)


def outcome_of(call: Call) -> str:
    reason = f' Their reason: "{call.reason}".' if call.reason else ""
    if call.late_answer and call.late_answer != call.state:
        ended = "ran. Do not repeat it" if call.late_answer == State.SUCCEEDED else "failed"
        return f"A person settled this call otherwise, but it then turned out that it {ended}.\n{call.result}".strip()
    if call.settled:
        found = (
            "did run, though its result was lost. Do not repeat it" if call.state == State.SUCCEEDED else "did not run"
        )
        return f"A person checked, and this call {found}.{reason}"
    match call.state:
        case State.SUCCEEDED:
            return call.result or "The tool succeeded and returned nothing."
        case State.FAILED if call.started_at:
            return f"The tool failed: {call.result or call.note}"
        case State.FAILED:
            return f"Not run: {call.note}"
        case State.DENIED:
            advice = "Do not try it again, unless changed as they ask." if reason else _LEAVE_IT
            why = f"a person denied this call.{reason}{rules_say(call)}"
            return f"Not run: {why} {advice} Tell the user that it was denied."
        case State.BLOCKED:
            if not any(rule["effect"] == "deny" for rule in call.basis.get("rules", [])):
                return f"Not run: {call.note} {_LEAVE_IT} Tell the user that it is not allowed."
            # A rule's name and condition would tell the model how to get round it.
            advice = "Do not try it again, unless changed as it says." if call.rule_messages else _LEAVE_IT
            return f"Not run: a rule blocks this call.{rules_say(call)} {advice} Tell the user that it is not allowed."
        case State.EXPIRED | State.CANCELLED if call.started_at:
            return f"Not finished: the server asked the user a question, and the call ended there. {call.note}"
        case State.EXPIRED if call.approved_at:
            return f"Not run: {call.note} Tell the user so."
        case State.EXPIRED:
            why = f"nobody approved this call in time.{rules_say(call)}"
            return f"Not run: {why} {_LEAVE_IT} Tell the user that it expired."
        case State.UNKNOWN | State.RUNNING | State.NEEDS_INPUT:
            return (
                "Outcome unknown: this call was sent, but no answer came, so it may or may not have run. "
                "Do not repeat it. Tell the user that a person has to check."
            )
        case _:
            return "Not run: this call was withdrawn. Do not try it again unless the user asks."
