"""What a model is told of how its call ended, in a chat or through the gateway."""

from collections.abc import Callable

from chatapp.calls.models import Call

State = Call.State
# From the name and the text of a part that others may have written, to what stands for it among our own words.
Quote = Callable[[str, str], str]

_LEAVE_IT = "Do not try it again."
_RESTORED = "Sayso may have been restored from a backup, and the call may have run once before that. Tell the user so."
_SESSION_LOST = (
    "The earlier session with this server had ended before this call. Whatever earlier calls left open in it, such as "
    "a page, a login or a working folder, is gone. If this call relied on that, do not trust its result: tell the "
    "user, and set that up again before you go on. Do not repeat earlier calls whose effects last."
)


def _in_place(_name: str, text: str) -> str:
    return text


def answer_for(call: Call, quote: Quote = _in_place) -> str:
    """Each call has exactly one answer, made from its row."""
    return "\n".join([*notes_before(call, quote), outcome_of(call, quote), *notes_after(call)])


def notes_before(call: Call, quote: Quote = _in_place) -> list[str]:
    if not call.is_edited:
        return []
    arguments = quote("New arguments", call.arguments_json)
    return [
        f"A person changed this call's arguments to {arguments}. Do not try the original again, "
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


def _their_reason(call: Call, quote: Quote) -> str:
    return f' Their reason: "{quote("Reason", call.reason)}".' if call.reason else ""


def outcome_of(call: Call, quote: Quote = _in_place) -> str:
    if call.late_answer and call.late_answer != call.state:
        ended = "ran. Do not repeat it" if call.late_answer == State.SUCCEEDED else "failed"
        result = quote("Result", call.result)
        return f"A person settled this call otherwise, but it then turned out that it {ended}.\n{result}".strip()
    if call.settled:
        found = (
            "did run, though its result was lost. Do not repeat it" if call.state == State.SUCCEEDED else "did not run"
        )
        return f"A person checked, and this call {found}.{_their_reason(call, quote)}"
    match call.state:
        case State.SUCCEEDED:
            return quote("Result", call.result) or "The tool succeeded and returned nothing."
        case State.FAILED if call.started_at:
            return f"The tool failed: {quote('Result', call.result or call.note)}"
        case State.FAILED:
            return f"Not run: {quote('Reason', call.note)}"
        case State.DENIED:
            advice = "Do not try it again, unless changed as they ask." if call.reason else _LEAVE_IT
            why = f"a person denied this call.{_their_reason(call, quote)}{rules_say(call)}"
            return f"Not run: {why} {advice} Tell the user that it was denied."
        case State.BLOCKED:
            if not any(rule["effect"] == "deny" for rule in call.basis.get("rules", [])):
                why = quote("Reason", call.note)
                return f"Not run: {why} {_LEAVE_IT} Tell the user that it is not allowed."
            # A rule's name and condition would tell the model how to get round it.
            advice = "Do not try it again, unless changed as it says." if call.rule_messages else _LEAVE_IT
            return f"Not run: a rule blocks this call.{rules_say(call)} {advice} Tell the user that it is not allowed."
        case State.EXPIRED | State.CANCELLED if call.started_at:
            why = quote("Reason", call.note)
            return f"Not finished: the server asked the user a question, and the call ended there. {why}"
        case State.EXPIRED if call.approved_at:
            return f"Not run: {quote('Reason', call.note)} Tell the user so."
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
