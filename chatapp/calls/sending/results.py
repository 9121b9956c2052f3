"""Keeping the parts and files of a call's result."""

import logging

from chatapp.calls.models import Call, ResultFile
from chatapp.calls.runs import caller_of
from chatapp.lib.files import File
from chatapp.servers.mcp.results import Outcome

logger = logging.getLogger(__name__)


def keep_result(call: Call, outcome: Outcome) -> None:
    """Call this in the transaction that gives the call this outcome. It does nothing if the call has another."""
    reported = call.late_answer if call.settled or call.late_answer else call.state
    is_its_own = (reported, call.result) == (outcome.state, outcome.result)
    if not is_its_own or call.parts or call.state == Call.State.UNKNOWN:
        return
    call.parts = [
        {"text": part.text, "uri": part.uri, "name": part.name} | (_keep(part.file, call) if part.file else {})
        for part in outcome.parts
    ]
    if outcome.answer:
        kept = zip(outcome.parts, call.parts, strict=True)
        files = {id(part.file): stored["file"] for part, stored in kept if part.file}
        caller_of(call.run).keep_answer(call, outcome.answer, files)
    if outcome.whole:
        call.parts = [*(call.parts or [{"text": call.result}]), {"is_whole": True, **_keep(outcome.whole, call)}]
    if call.parts:
        call.save(update_fields=["parts"])


def _keep(file: File, call: Call) -> dict[str, str]:
    try:
        return {"name": file.name, "file": str(ResultFile(call=call).store(file).pk)}
    except OSError:
        logger.exception("call=%s could not store a file", call.pk)  # that it ran must still be recorded
        return {"name": file.name, "file": ""}
