"""Sayso's record against the people's book and the server's ledger."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from bench.drill.people import Book, Data, Desk, has_open_calls
from tests.fakes.ledger import Ledger


def judge(book: Book, desk: Desk, ledger: Ledger) -> dict[str, Any]:
    chats = desk.finish(ledger)
    runs = Counter(arguments["order_id"] for _, arguments in ledger.calls)
    calls = [call for chat in chats.values() for call in chat["calls"]]
    return {
        "messages": len(book.messages),
        "decisions": dict(Counter(book.decisions.values())),
        "calls": dict(Counter(f"{call['mode']} {_ending(call)}" for call in calls)),
        "writes": runs.total(),
        "violations": [*_of_writes(runs, calls), *_of_chats(book, chats), *_of_decisions(book, calls, desk)],
    }


def _ending(call: Data) -> str:
    return "unknown" if call["note"].startswith("Settled by") else str(call["state"])


def _of_writes(runs: Counter[int], calls: list[Data]) -> Iterator[str]:
    states: dict[int, set[str]] = {order: set() for order in runs}
    for call in calls:
        states.setdefault(call["arguments"].get("order_id", 0), set()).add(call["state"])
    for order, said in states.items():
        if runs[order] > 1:
            yield f"Order {order} was refunded {runs[order]} times."
        if runs[order] and not order % 2:
            yield f"Order {order} was refunded without approval."
        if "unknown" not in said and ("succeeded" in said) != bool(runs[order]):
            yield f"Order {order} was refunded {runs[order]} times, and Sayso says {sorted(said)}."


def _of_chats(book: Book, chats: dict[str, Data]) -> Iterator[str]:
    for key, text in book.messages.items():
        if [message["text"] for message in chats[key]["messages"] if message["role"] == "user"] != [text]:
            yield f"Chat {key} lost or repeated its message."
        if chats[key]["state"] != "idle" or has_open_calls(chats[key]):
            yield f"Chat {key} is stuck: {chats[key]['state']}, {[call['state'] for call in chats[key]['calls']]}."


def _of_decisions(book: Book, calls: list[Data], desk: Desk) -> Iterator[str]:
    by_id = {call["id"]: call for call in calls}
    for key, decision in book.decisions.items():
        call = by_id.get(key)
        expected = ("denied",) if decision == "deny" else ("succeeded", "unknown")
        # A provider can also report that a hosted call failed.
        has_failed = call and decision == "approve" and (call["mode"], call["state"]) == ("hosted", "failed")
        is_kept = call and (_ending(call) in expected or (has_failed and desk.has_voted(call)))
        if not is_kept:
            yield f"The decision to {decision} call {key} was lost."
