"""Each measure takes the run and returns raw figures. They run in this order.

A measure's docstring is its method, with the sizes of a full run. `bin/bench --list` prints them.
"""

import inspect
import textwrap

from bench.speed.measures import clicks, gateway, limits, locks, memory, streams, troubles

MEASURES = {
    "memory": memory.after_first_chats,
    "gateway": gateway.allowed_call,  # early, so that no indexing of other measures' chats is counted
    "first_token": clicks.first_token,
    "answer": streams.one_token,
    "approve": clicks.approve,
    "streams_20": streams.light,
    "streams_50": streams.medium,
    "streams_200": streams.heavy,
    "long_answers": streams.long_answers,
    "reload": clicks.reload,
    "unread": memory.unread,
    "kill": troubles.kill,
    "soak": memory.soak,
    "several_machines": streams.several_machines,
    "locks": locks.shared_by_all,
    "pages": clicks.pages,
    "totals": limits.totals,
    "waiting_agents": gateway.waiting_agents,
    "crowd": streams.crowd,  # last, because the crowded Sayso stays up
    "neighbours": troubles.neighbours,
}
# --quick runs these only when they are named.
SLOW = {"unread", "kill", "several_machines", "locks", "pages", "totals", "waiting_agents", "crowd", "neighbours"}


def describe() -> str:
    methods = [f"{name}\n{textwrap.indent(inspect.getdoc(measure), '  ')}" for name, measure in MEASURES.items()]
    return "\n\n".join(["The sizes are those of a full run. --quick, --tiny and --set change them.", *methods])
