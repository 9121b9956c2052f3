"""What the servers ran, against the votes that people sent and against what Sayso says."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from bench.drill.agents import Agent
from bench.drill.orders import ALLOWED, STAGED, Book, Order
from bench.drill.people import PEOPLE, Data, Desk
from bench.drill.tasks import Task


def judge(book: Book, tasks: list[Task], desk: Desk) -> dict[str, Any]:
    calls: defaultdict[int, list[Data]] = defaultdict(list)  # by order
    for task in tasks:
        for call in task.calls:
            calls[call["arguments"].get("order_id", 0)].append(call)
    orders = list(book.orders.values())
    violations = [f"{task} is stuck: {task.trouble}." for task in tasks if task.trouble]
    for order in orders:
        faults = _of_order(order, calls[order.number])
        violations += [f"Order {order.number} ({order.way}, {order.kind}) {fault}." for fault in faults]
    agents = [task for task in tasks if isinstance(task, Agent)]
    for agent in agents:
        violations += [f"{agent} {fault}." for fault in _of_agent(agent)]
    for name in PEOPLE:
        left = desk.request(name, "approvals?state=pending").json()["items"]
        violations += [f"Call {call['id']} still waits for {name}." for call in left]
    return {
        "approved_writes": book.approved_writes,
        "approved_writes_by_kind": _count(kind for order in orders for kind in _kinds_of_write(order)),
        "allowed_writes": sum(len(order.writes) for order in orders if order.kind.amount == ALLOWED),
        "orders": _count(_fate(order, calls[order.number]) for order in orders),
        "chats": len(tasks) - len(agents),
        "agents": len(agents),
        "violations": violations,
    }


def _count(names: Iterator[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))


def _kinds_of_write(order: Order) -> Iterator[str]:
    if not order.writes or order.kind.amount == ALLOWED:
        return
    applies = {
        order.way: True,
        "staged": order.kind.amount == STAGED,
        "previewed": order.kind.is_previewed,
        "previewed, and approved again after a change": order.kind.changes,
        "delayed by an outage": order.was_delayed,
        "under way around a restore": order.was_restored,
    }
    yield from (kind for kind in applies if applies[kind])


def _is_in_doubt(call: Data) -> bool:
    """Sayso sent it, or had begun to, and got no answer."""
    return bool(call["state"] == "unknown" or call["note"].startswith("Settled by"))


def _fate(order: Order, calls: list[Data]) -> str:
    ran = "ran" if order.writes else "did not run"
    if any(map(_is_in_doubt, calls)):
        return f"{ran}, unknown"
    if order.was_restored and not calls:
        return f"{ran}, forgotten by a restore"
    if order.was_restored and order.writes and calls[-1]["state"] == "denied":
        return "ran, and denied after a restore for that reason"
    if not order.votes and not order.writes:
        return "did not run, and never had a vote"  # as when a chat begins while its server is down
    return f"{ran}, {calls[-1]['state'] if calls else 'no call'}"


def _of_order(order: Order, calls: list[Data]) -> Iterator[str]:
    said = [f"{call['id']}: {call['state']}, {call['note']}" for call in calls]
    if len(order.writes) > 1:
        yield f"was credited {len(order.writes)} times"
    if not all(write.was_approved for write in order.writes):
        yield "was credited without its approvals"
    if order.is_owed and not order.kind.is_denied and not order.writes and not any(map(_is_in_doubt, calls)):
        yield f"lost its approval: {said}"
    has_succeeded = any((call["late_answer"] or call["state"]) == "succeeded" for call in calls)
    may_have_run = order.was_restored or any(call["state"] == "unknown" for call in calls)
    if (has_succeeded and not order.writes) or (order.writes and not has_succeeded and not may_have_run):
        yield f"was credited {len(order.writes)} times, and Sayso says {said}"


def _of_agent(agent: Agent) -> Iterator[str]:
    habit, outcome, ran = agent.habit, agent.outcome, agent.order.writes
    for told in agent.told:
        if told.is_success or told.state == "succeeded":
            is_true = told.is_success and any(write.voucher in told.text for write in ran)
        else:
            is_true = not ran or not told.is_over or told.state == "unknown" or agent.order.was_restored
        if not is_true:
            yield f"was told “{told.text}” ({told.state}), after {len(ran)} credits"
    if agent.order.was_restored:
        return  # Its repeat can be a new call, which people deny if the first one ran.

    # A fault can end a call whose answer the depot keeps back, and that outcome can go to an abandoned connection.
    may_have_a_twin = not habit.has_key and (outcome.state == "unknown" if outcome else habit.is_allowed)
    if len({told.call for told in agent.told}) > 1 or (agent.twin and not may_have_a_twin):
        yield "made a second call by repeating the first"
    expected = ["denied"] if habit.is_denied else ["succeeded", "unknown"]
    if habit.is_allowed:
        expected.append("failed")  # Nobody approved it, so it does not wait long for its server.
    if outcome and outcome.state not in expected:
        yield f"saw its call end as {outcome.state}"
