"""The two tools that the gateway adds to those of the servers."""

import math
from uuid import UUID

from chatapp.calls.review import comments
from chatapp.gateway.standings import UNKNOWN_CALL
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.text import tidy

WAIT, WITHDRAW = NAMES = ("sayso_wait", "sayso_withdraw")
LONGEST_WAIT = 45  # seconds. Most clients give up on a request after 60.

_CALL = {"type": "string", "description": "The id that Sayso gave when it said that the call waits."}
DEFINITIONS: list[Data] = [
    {
        "name": WAIT,
        "title": "Wait for a call",
        "description": (
            "Wait for a tool call that needs a person. Returns its result, or the denial with its reason, or says that "
            "it still waits. It never makes the call a second time, so it is safe to use again. If a reviewer asks a "
            "question, it returns with that question: answer by using it again, with a note."
        ),
        "inputSchema": {
            "type": "object",
            "properties": {
                "call": _CALL,
                "seconds": {
                    "type": "number",
                    "description": f"How long to wait, from 0 to the default of {LONGEST_WAIT}.",
                },
                "note": {
                    "type": "string",
                    "description": (
                        "Your answer to a reviewer, or what they should know, in at most "
                        f"{comments.LONGEST:,} characters. They see it as an agent's words."
                    ),
                },
            },
            "required": ["call"],
        },
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    },
    {
        "name": WITHDRAW,
        "title": "Withdraw a call",
        "description": "Withdraw a tool call that still waits for a person, so that it never runs.",
        "inputSchema": {"type": "object", "properties": {"call": _CALL}, "required": ["call"]},
        "annotations": {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
    },
]


def call_in(arguments: Data) -> UUID:
    """Models also give the call's link."""
    if not isinstance(given := arguments.get("call"), str):
        raise Refused("“call” must be the id of a call, as text.")
    try:
        return UUID(given.strip().rstrip("/").rpartition("/")[2])
    except ValueError:
        raise Refused(UNKNOWN_CALL) from None


def note_in(arguments: Data) -> str:
    """Models also give an empty one, or null."""
    if not isinstance(given := arguments.get("note"), str | None):
        raise Refused("“note” must be text.")
    return tidy(given or "", "“note”", comments.LONGEST)


def seconds_in(arguments: Data) -> float:
    if (given := arguments.get("seconds")) is None:
        return LONGEST_WAIT
    try:
        seconds = float(given)
    except (TypeError, ValueError, OverflowError):
        seconds = math.nan
    if not seconds >= 0:
        raise Refused(f"“seconds” must be a number from 0 to {LONGEST_WAIT}.")
    return min(seconds, LONGEST_WAIT)
