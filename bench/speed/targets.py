"""From raw figures to the ratios, and the most that each may be."""

from dataclasses import dataclass
from functools import reduce

from bench.speed.load import Figures, ratio
from bench.speed.tokens import SHAPES

CPU, LAG = "cpu_ms_per_1000_tokens", "lag_p95_ms"
PER_TOKEN = {"cpu": ("CPU ms per 1,000 tokens", CPU), "lag": ("Lag p95 ms", LAG)}


@dataclass(frozen=True)
class Target:
    name: str
    words: str
    most: float | None  # None for a figure that is only reported
    ours: str  # a path into the raw figures
    theirs: str = ""  # what it is divided by, if anything
    least: float | None = None  # for a figure that is better when higher

    def judge(self, raw: Figures) -> Figures | None:
        """None if the run left out what it needs. A round of Sayso's that lost a token misses, whatever its figure."""
        try:
            ours, theirs = _at(raw, self.ours), _at(raw, self.theirs) if self.theirs else None
        except KeyError:
            return None
        value = ratio(ours, theirs) if self.theirs else ours
        is_whole = _at(raw, self.ours.rpartition(".")[0]).get("delivered", 1) == 1
        met = None
        if self.most is not None or self.least is not None:
            met = is_whole and value is not None and (value >= self.least if self.least else value <= self.most)
        limits = {"most": self.most, "least": self.least}
        return {"words": self.words, "value": value, **limits, "met": met, "ours": ours, "theirs": theirs}


def _at(raw: Figures, path: str) -> Figures:
    return reduce(dict.__getitem__, path.split("."), raw)


def _against(peer: str, name: str, words: str, most: float | None, measure: str, figure: str) -> Target:
    return Target(name, words, most, f"{measure}.sayso.{figure}", f"{measure}.{peer}.{figure}")


def _per_token(peer: str, kind: str, streams: int, most: float | None) -> Target:
    words, figure = PER_TOKEN[kind]
    words = f"{words}, {streams} streams, against {'the relay' if peer == 'relay' else 'Chainlit'}"
    return _against(peer, f"{kind}_vs_{peer}_{streams}", words, most, f"streams_{streams}", figure)


def _per_call(name: str, year: str, peer: str, most: float | None) -> Target:
    words = f"CPU ms of an agent's call, {year} wire, against FastMCP"
    if peer == "fastmcp_shared":
        words += " with one session"
    return _against(peer, name, words, most, f"gateway.{year}", "cpu_ms")


TARGETS = [
    _per_token("chainlit", "cpu", 20, 0.4),
    _per_token("chainlit", "cpu", 200, 0.5),
    _per_token("chainlit", "lag", 20, None),
    _per_token("chainlit", "lag", 50, 0.1),
    _per_token("chainlit", "lag", 200, 0.1),
    _per_token("relay", "cpu", 20, None),
    _per_token("relay", "cpu", 200, None),
    _against("chainlit", "answer_vs_chainlit", "CPU ms of a one-token answer", 3, "answer", "cpu_ms"),
    _against("chainlit", "first_token_vs_chainlit", "Send to first token, ms", 2, "first_token", "first_token_p50_ms"),
    Target("approve_vs_bare", "Approve to the tool, ms, against a POST and a call", 4, "approve.ms", "approve.bare_ms"),
    _against("chainlit", "memory_vs_chainlit", "MB after a tool call, against Chainlit", 1.4, "memory", "rss_mb"),
    _per_call("gateway_vs_fastmcp", "2026", "fastmcp", 0.5),
    _per_call("gateway_vs_fastmcp_2025", "2025", "fastmcp", 0.5),
    _per_call("gateway_vs_fastmcp_shared", "2026", "fastmcp_shared", None),
    Target("reload_20_vs_4", "Reloading 20 long answers, ms, against 4", 5, "reload.many_ms", "reload.few_ms"),
    Target(
        "share_under_shared_lock",
        "PostgreSQL: ms under a lock of everyone's, against the answer's",
        0.1,
        "locks.exclusive_ms",
        "locks.answer_ms",
    ),
    *(
        Target(
            f"long_vs_short_{shape}",
            f"CPU ms for ten times the tokens, {shape}",
            12,
            f"long_answers.{shape}.long.cpu_ms",
            f"long_answers.{shape}.short.cpu_ms",
        )
        for shape in SHAPES
    ),
    Target("pages_time", "Ten times the data: the worst page's ratio of times", 1.5, "pages.worst_ratio"),
    Target("pages_queries", "Ten times the data: pages with another query count", 0, "pages.with_other_query_count"),
    Target(
        "cpu_crowded_vs_empty",
        "CPU ms per 1,000 tokens, with waiting calls and idle sockets",
        1.2,
        f"crowd.crowded.{CPU}",
        f"crowd.empty.{CPU}",
    ),
    *(
        Target(
            f"{what}_beside_waiting_agents",
            f"{words}, ms, with waiting agents, against none",
            1.2,
            f"waiting_agents.crowded.{what}_p50_ms",
            f"waiting_agents.empty.{what}_p50_ms",
        )
        for what, words in (("answer", "A one-token answer"), ("call", "An agent's call"))
    ),
    Target(
        "totals_busy_vs_empty",
        "Ten calls under total rules, ms, with 50,000 recent calls, against none",
        1.5,
        "totals.busy.ten_calls_ms",
        "totals.empty.ten_calls_ms",
    ),
    Target("past_calls_tried", "Calls that a total rule is tried on", None, "totals.past.tried", least=5000),
    Target("kb_per_waiting_agent", "kB for each waiting agent", None, "waiting_agents.kb_each"),
    Target(
        "unread_kept", "MB of growth, against MB sent to a page not read", 0.5, "unread.growth_mb", "unread.sent_mb"
    ),
    *(
        Target(
            f"lag_beside_{what}",
            f"Lag p95 ms beside another's {what.replace('_', ' ')}, against alone",
            3,
            f"neighbours.{what}.{LAG}",
            f"neighbours.nothing.{LAG}",
        )
        for what in ("slow_tool", "export", "search", "render")
    ),
    Target("seconds_lost_on_kill", "Seconds of text lost on kill -9", 1.2, "kill.most_seconds_lost"),
    Target("soak_streams", "Streams held at once in the soak", None, "soak.streams_held", least=190),
    Target("soak_growth", "MB at the soak's end, against its second quarter", 1.05, "soak.late_mb", "soak.early_mb"),
    *(
        Target(
            f"{kind}_several_vs_one_{streams}",
            f"{words}, {streams} streams, several machines against one",
            None,
            f"several_machines.streams_{streams}.{figure}",
            f"streams_{streams}.sayso.{figure}",
        )
        for kind, (words, figure) in PER_TOKEN.items()
        for streams in (20, 200)
    ),
]
