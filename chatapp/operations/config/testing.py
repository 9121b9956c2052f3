"""Running the `tests` of an `apply` file. No tool is called."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from difflib import get_close_matches

from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.lib.errors import Refused
from chatapp.operations.config import listings
from chatapp.operations.config.declaration import Declaration, EarlierEntry, TestEntry
from chatapp.operations.config.listings import Listing, Source
from chatapp.policy.models import Rule, Stage
from chatapp.policy.trials import MadeUpCall, Trial, find_obstacle, judge_made_up
from chatapp.servers.models import Server
from chatapp.servers.schemas.arguments import check_call


class Tests:
    """Its rows are read while the file's changes are in place. Listing and judging can come after they are undone."""

    def __init__(self, declaration: Declaration) -> None:
        self._tests = declaration.tests
        self._files = {entry.label.lower(): entry.listing for entry in declaration.servers}
        self._rules = list(Rule.objects.filter(owner=None).with_details())
        self._calls = [*self._tests, *(_completed(call, test) for test in self._tests for call in test.earlier)]
        people = User.objects.prefetch_related("groups")
        self._users = {name: people.filter(username__iexact=name).first() for name in {c.user for c in self._calls}}
        shared = Server.objects.shared().prefetch_related("tools")
        self._servers = {name: shared.filter(label__iexact=name).first() for name in {c.server for c in self._calls}}
        self._obstacles = {key: self._find_obstacle(*key) for key in set(map(_way_in, self._tests))}

    def _find_obstacle(self, username: str, label: str, tool: str, origin: str) -> str:
        """It takes queries, so it cannot wait."""
        user, server = self._users[username], self._servers[label]
        if not user or not server:
            return ""
        return find_obstacle(user, server, tool, origin)

    def list_tools(self) -> dict[str, Listing]:
        """The gate judges by the stored tools, so a server is listed only if those lack one that a test names."""
        known, sources = {}, {}
        for call in self._calls:
            if server := self._servers[call.server]:
                known[server.label] = Listing(server.listed_tools)
                if call.tool not in (tool.name for tool in server.listed_tools):
                    sources[server.label] = Source(server, self._files.get(server.label.lower(), ""))
        return known | listings.fetch(sources.values())

    def run(self, tools: dict[str, Listing]) -> list[str]:
        """A line for each test that fails."""
        failures, now = [], timezone.now()
        for number, test in enumerate(self._tests, 1):
            title = f"“{test.name}”" if test.name else f"{number} ({test.user}, {test.server}/{test.tool})"
            try:
                problem = self._run_one(test, tools, test.at or now)
            except Refused as refusal:
                problem = str(refusal)
            if problem:
                failures.append(f"failed: test {title}: {problem}")
        return failures

    def _run_one(self, test: TestEntry, tools: dict[str, Listing], at: datetime) -> str:
        call = self._make_call(test, tools, at)
        earlier = []
        for number, entry in enumerate(test.earlier, 1):
            try:
                earlier.append(self._make_call(_completed(entry, test), tools, _moment_of(entry, at)))
            except Refused as refusal:
                raise Refused(f"Earlier call {number}: {refusal}") from None
        trial = Trial(judge_made_up(replace(call, earlier=earlier), self._rules), self._obstacles[_way_in(test)])
        names_reviewers = "reviewers" in test.model_fields_set
        if trial.effect == test.expect and (not names_reviewers or _fold(trial.reviewers) == _fold(test.reviewers)):
            return ""
        expected = _describe(test.expect, test.reviewers) if names_reviewers else test.expect
        sentences = [
            f"Expected {expected}, but got {_describe(trial.effect, trial.reviewers)}.",
            *_reasons(trial, test),
        ]
        return " ".join(sentences)

    def _make_call(self, entry: TestEntry, tools: dict[str, Listing], at: datetime) -> MadeUpCall:
        user, server = self._users[entry.user], self._servers[entry.server]
        if not user:
            raise Refused(f"There is no user “{entry.user}”.")
        if not server:
            raise Refused(f"There is no shared server “{entry.server}”.")
        listing = tools[server.label]
        if listing.problem:
            raise Refused(f"It needs the tools of {server.label}. {listing.problem}")
        by_name = {tool.name: tool for tool in listing.tools}
        if entry.tool not in by_name:
            hints = [f" Did you mean “{name}”?" for name in get_close_matches(entry.tool, by_name, 1)]
            raise Refused("".join([f"The server {server.label} has no tool “{entry.tool}”.", *hints]))
        check_call(entry.arguments, by_name[entry.tool].input_schema)
        return MadeUpCall(user, by_name[entry.tool], entry.arguments, entry.origin, entry.agent, at)


def _completed(call: EarlierEntry, test: TestEntry) -> TestEntry:
    completed = test.model_copy(update={key: getattr(call, key) for key in call.model_fields_set - {"at"}})
    if (completed.server.lower(), completed.tool) == (test.server.lower(), test.tool):
        completed.arguments = test.arguments | completed.arguments
    elif "arguments" not in call.model_fields_set:
        completed.arguments = {}
    return completed


def _way_in(test: TestEntry) -> tuple[str, str, str, str]:
    return test.user, test.server, test.tool, test.origin


def _moment_of(call: EarlierEntry, test_at: datetime) -> datetime:
    if isinstance(call.at, timedelta):
        return test_at - call.at
    if call.at > test_at:
        raise Refused(f"It comes after the test's own call, which is at {test_at:%Y-%m-%d %H:%M} UTC.")
    return call.at


def _fold(groups: Iterable[str]) -> set[str]:
    """A test may write `manager` for the requester's manager."""
    names = {" ".join(name.split()).casefold() for name in groups}
    return {"manager" if name == Stage(manager=True).whom.casefold() else name for name in names}


def _describe(effect: str, reviewers: list[str]) -> str:
    if effect != Rule.Effect.ASK:
        return effect
    return f"ask ({', '.join(reviewers) or 'the requester'})"


def _reasons(trial: Trial, test: TestEntry) -> list[str]:
    """The rules that decided, and those that could have given what was expected."""
    if trial.obstacle:
        return [trial.obstacle]
    reasons = [] if trial.verdict.rules else ["No rule applies."]
    for finding in trial.findings:
        if finding.rule in trial.verdict.rules:
            reasons.append(f"“{finding.rule}” decided: {trial.explain(finding)}")
        elif finding.rule.effect == test.expect:
            reasons.append(f"“{finding.rule}” did not: {trial.explain(finding)}")
    return reasons
