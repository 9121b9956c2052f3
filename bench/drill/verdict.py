"""Sayso's record against the people's book and the servers' ledgers."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from bench.drill.agents import Agent
from bench.drill.crew import Crew
from bench.drill.depot import APPROVALS, Credit, Depot
from bench.drill.people import Book, Data, Desk, has_open_calls
from tests.fakes.ledger import Ledger

# A sender that was frozen past its call's deadline finds the call given up, and reports that it never sent it.
HELD_UP = "held up for too long just before sending"


def judge(book: Book, desk: Desk, ledger: Ledger, crew: Crew, depot: Depot) -> dict[str, Any]:
    chats, agents = desk.finish(ledger), crew.finish()
    runs = Counter(arguments["order_id"] for _, arguments in ledger.calls)
    calls = [call for chat in chats.values() for call in chat["calls"]]
    return {
        "messages": len(book.messages),
        "decisions": dict(Counter(book.decisions.values())),
        "calls": dict(Counter(f"{call['mode']} {_ending(call)}" for call in calls)),
        "writes": runs.total(),
        "agents": dict(Counter(agent.outcome.state if agent.outcome else "not told" for agent in agents)),
        "agents_writes": sum(map(len, depot.credits.values())),
        "violations": [
            *_of_writes(runs, calls),
            *_of_chats(book, chats),
            *_of_decisions(book, calls, desk),
            *(
                f"The agent of order {agent.order} ({agent.habit}) {fault}."
                for agent in agents
                for fault in of_agent(agent, depot.credits[agent.order])
            ),
        ],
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
        may_fail = call and decision == "approve" and (call["mode"] == "hosted" or HELD_UP in call["note"])
        has_failed = call and may_fail and call["state"] == "failed"
        is_kept = call and (_ending(call) in expected or (has_failed and desk.has_voted(call)))
        if not is_kept:
            yield f"The decision to {decision} call {key} was lost."


def of_agent(agent: Agent, ran: list[Credit]) -> Iterator[str]:
    habit, outcome = agent.habit, agent.outcome
    if agent.trouble:
        yield f"is stuck: {agent.trouble}"
    if len(ran) > 1:
        yield f"had it credited {len(ran)} times"
    if not habit.is_allowed and any(credit.approvals < APPROVALS for credit in ran):
        yield "had it credited without its approvals"

    # A fault can end a call whose answer the depot keeps back, and that outcome can go to an abandoned connection.
    may_have_a_twin = not habit.has_key and (outcome.state == "unknown" if outcome else habit.is_allowed)
    if len({told.call for told in agent.told}) > 1 or (agent.twin and not may_have_a_twin):
        yield "made a second call by repeating the first"

    expected = ("denied",) if habit.is_denied else ("succeeded", "unknown")
    if outcome and outcome.state not in expected and not _may_have_failed(agent):
        yield f"saw its call end as {outcome.state}"
    for told in agent.told:
        if told.is_success or told.state == "succeeded":
            is_true = told.is_success and any(credit.voucher in told.text for credit in ran)
        else:
            is_true = not ran or not told.is_over or told.state == "unknown"
        if not is_true:
            yield f"was told “{told.text}” ({told.state}), after {len(ran)} credits"


def _may_have_failed(agent: Agent) -> bool:
    assert agent.outcome
    return agent.outcome.state == "failed" and (agent.habit.is_allowed or HELD_UP in agent.outcome.text)
