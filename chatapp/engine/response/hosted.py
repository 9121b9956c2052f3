"""Learning from a provider's `mcp_call` items what became of the calls that we approved."""

from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from chatapp.calls import states
from chatapp.calls.models import Call
from chatapp.calls.sending import sql_errors
from chatapp.calls.sending.results import keep_result
from chatapp.lib import locks
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.masking import Masker
from chatapp.lib.prepared import Prepared
from chatapp.providers import client
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading
from chatapp.servers.mcp import results
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.schemas import arguments

State = Call.State
NO_ANSWER = "The provider got no answer from the server."


def is_report(item: Data) -> bool:
    return item.get("type") == "mcp_call"


def outcome_of(report: Data, call: Call) -> Outcome:
    state, note, words = _verdict(report)
    # This runs in a transaction, which must not wait for a document to be read.
    outcome = results.read({"content": words}, Masker([]), opens_files=False)
    return sql_errors.recognise(replace(outcome, state=state, note=note), call.server_id, call.tool, call.arguments)


def _verdict(report: Data) -> tuple[str, str, Any]:
    """An error does not prove that the tool did not run, so only a definite one counts as a failure."""
    error = report.get("error")
    if not error:
        if report.get("status") in (None, "completed"):
            return State.SUCCEEDED, "", report.get("output")
        return State.UNKNOWN, NO_ANSWER, report.get("output")
    if not isinstance(error, dict):
        # OGX reports in words, and gives code 1 to a result that the tool itself marked as an error.
        if str(error).startswith("Error (code 1)"):
            return State.FAILED, results.TOOL_ERROR, error
        return State.UNKNOWN, NO_ANSWER, error
    kind, code, words = error.get("type"), error.get("code"), error.get("content") or error.get("message")
    if kind == "mcp_tool_execution_error":
        return State.FAILED, results.TOOL_ERROR, words
    is_final = results.status_is_final if kind == "http_error" else results.error_code_is_final
    if is_final(code):
        return State.FAILED, f"The server answered with an error ({code}).", words
    return State.UNKNOWN, NO_ANSWER, words


@Prepared
def sent_with(response_id: int) -> QuerySet[Call]:
    return Call.objects.filter(proposal__sent_in=response_id).select_related("proposal__item")


def match(sent: list[Call], items: list[Data]) -> dict[int, Call]:
    """The call that each report is about, by the report's position. A report with no call ran without approval."""
    waiting, matched = list(sent), {}
    for position, item in enumerate(items):
        if is_report(item) and (call := next((call for call in waiting if _is_about(item, call)), None)):
            waiting.remove(call)
            matched[position] = call
    return matched


def ran_unasked(response_id: int, items: list[Data]) -> bool:
    reports = sum(map(is_report, items))
    return reports > 0 and reports > len(match(sent_with(response_id), items))


def _is_about(report: Data, call: Call) -> bool:
    if report.get("approval_request_id"):
        return bool(report["approval_request_id"] == call.proposal.item.data.get("id"))
    try:
        reported = arguments.parse(str(report.get("arguments") or ""))
    except Refused:
        return False
    return (report.get("server_label"), report.get("name"), reported) == (call.server_label, call.tool, call.arguments)


@locks.transaction()
def note_outcomes(sent: list[Call], items: list[Data]) -> int:
    """Returns how many of the request's calls still run. Their chat may have been deleted since they were sent."""
    for call in sent[:1]:  # One request's calls have one requester.
        states.lock(call.pk)
    states.lock_twins(sent)
    fresh = Call.objects.in_bulk([call.pk for call in sent])
    for position, call in match(sent, items).items():
        outcome = outcome_of(items[position], call)
        states.answer(fresh[call.pk], outcome.state, outcome.note, outcome.result)
        keep_result(fresh[call.pk], outcome)
    return sum(call.state == State.RUNNING for call in fresh.values())


async def ask_what_happened(provider: Provider, reading: Reading) -> None:
    """The stream broke with a call under way. The provider may have finished and stored the response all the same."""
    if reading.finished or not reading.id or not provider.stores:
        return
    stored = await client.retrieve(provider, reading.id)
    if stored.get("status") in ("completed", "incomplete", "failed"):
        reading.conclude(stored)
