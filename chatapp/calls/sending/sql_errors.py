"""Many SQL servers answer a statement that the database refused as they answer any other, without `isError`."""

import json
import re
from dataclasses import replace

from chatapp.calls.models.calls import tool_named
from chatapp.lib.data import Data
from chatapp.lib.disk import when_there_is_room
from chatapp.policy.recipes.sql_tools import sql_argument
from chatapp.servers.mcp.results import TOOL_ERROR, Outcome

_OPENING = re.compile(r"(?:Error(?: executing \w+)?|Database error):")


def recognise(outcome: Outcome, server_id: int | None, name: str, arguments: Data) -> Outcome:
    """Only for a tool that takes SQL: another's answer, such as a log file, may well begin with these words."""
    if not _may_be_one(outcome, arguments):
        return outcome
    tool = tool_named.first(server_id, name) if server_id else None
    return replace(outcome, state="failed", note=TOOL_ERROR) if tool and sql_argument(tool) else outcome


async def recognise_off_the_loop(outcome: Outcome, server_id: int | None, name: str, arguments: Data) -> Outcome:
    if not _may_be_one(outcome, arguments):
        return outcome
    return await when_there_is_room(recognise, outcome, server_id, name, arguments)


def _may_be_one(outcome: Outcome, arguments: Data) -> bool:
    """Not if the statement holds the words itself. It could have returned them, and a failure counts as not run."""
    opening = _OPENING.match(outcome.result) if outcome.state == "succeeded" else None
    return opening is not None and opening[0] not in json.dumps(arguments)
