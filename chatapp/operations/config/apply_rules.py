"""The `rules` of an `apply` file. There can be thousands, so they are read once and written together."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from django.core.exceptions import ValidationError

from chatapp.accounts.actions import ensure_group
from chatapp.operations.config.declaration import RuleEntry, StageEntry
from chatapp.operations.config.updating import Outcome, given, kept, update
from chatapp.policy.actions import delete_rule, store_rules
from chatapp.policy.models import Rule, Stage
from chatapp.servers.models import RemovedServer, Server


class RuleUpdates:
    """Use it in one transaction, after the file's servers are saved. The conditions must have been checked before."""

    def __init__(self) -> None:
        self._declared: list[Rule] = []
        self._changed: list[Rule] = []
        self._group = cache(ensure_group)

    @cached_property
    def _stored(self) -> dict[str, Rule]:
        """By the exact name, and by the name in lower case. SQLite takes “É” and “é” for two names."""
        rules = Rule.objects.filter(owner=None).with_details()
        return {rule.name.lower(): rule for rule in rules} | {rule.name: rule for rule in rules}

    @cached_property
    def _servers(self) -> dict[str, Server]:
        return {server.label.lower(): server for server in Server.objects.shared()}

    @cached_property
    def _removed(self) -> dict[str, RemovedServer]:
        return {removed.label.lower(): removed for removed in RemovedServer.objects.all()}

    def add(self, entry: RuleEntry) -> Outcome:
        """Raises ValidationError."""
        rule = self._stored.get(entry.name) or self._stored.get(entry.name.lower()) or Rule()
        self._declared.append(rule)
        lapsing = ["self_approval"]
        if entry.effect != Rule.Effect.ALLOW:
            # A restriction must not be narrower than the file says.
            lapsing += ["server", "tool", "when", "fallback", "enabled"]
        if entry.effect != Rule.Effect.ALLOW or "when" in entry.model_fields_set:
            lapsing += ["per", "window"]  # They say what the condition counts, so stored ones would change its meaning.
        if entry.effect != rule.effect:
            lapsing += ["message"]
        # These would mean nothing any more, and a rule that has them is refused.
        if entry.effect != Rule.Effect.ASK:
            lapsing += ["reviewers", "approvals", "stages", "require_note"]
        elif "reviewers" in entry.model_fields_set and not entry.reviewers:
            lapsing += ["approvals"]
        fields = given(entry, lapsing=lapsing)
        if "reviewers" in fields:
            fields["reviewers"] = self._group(entry.reviewers) if entry.reviewers else None
        has_other_stages = self._set_stages(rule, entry, fields)
        if "server" in fields:
            fields["server"], fields["removed_server"] = self._place(entry.server, rule)
        rule.checked_condition = fields.get("when", rule.when)
        stays = kept(rule, entry, fields)
        if "stages" in entry.model_fields_set:
            stays = [name for name in stays if name not in ("reviewers", "approvals")]
        elif rule.has_stages:
            stays.append("stages")
        also_changed = ["stages"] if has_other_stages else []
        return update(rule, fields, lambda: self._accept(rule), kept=stays, also_changed=also_changed)

    def store(self) -> None:
        store_rules(self._changed, None)
        new = [rule.pk for rule in self._declared if not rule.was_applied]
        Rule.objects.filter(pk__in=new).update(was_applied=True)

    def settle_left_out(self, *, prune: bool) -> list[str]:
        """A line about each rule that a file has named and this one lacks. Call it after `store`."""
        lines, from_pages = [], []
        for rule in self._left_out():
            if not rule.was_applied:
                from_pages.append(f"“{rule}”")
            elif rule.removed_server:
                # No file can give the address at which it still holds, so even an exported one lacks it.
                lines.append(f"note: rule {rule}: Its server was removed. Only the Rules page or the API deletes it.")
            elif prune:
                delete_rule(rule, None)
                lines.append(f"rule {rule}: removed")
            else:
                lines.append(
                    f"warning: rule {rule}: It was applied before, and this file lacks it. --prune removes it."
                )
        if prune and from_pages:
            lines.append(f"note: No file has named these rules, so they stay: {', '.join(from_pages)}.")
        return lines

    def _left_out(self) -> Iterator[Rule]:
        declared = {rule.pk for rule in self._declared}
        for rule in Rule.objects.filter(owner=None).select_related("removed_server"):
            if rule.pk not in declared:
                yield rule

    def _set_stages(self, rule: Rule, entry: RuleEntry, fields: dict[str, Any]) -> bool:
        """Takes them out of `fields`, since they are no column. Returns whether they changed."""
        stages, before = fields.pop("stages", None), rule.path
        if "stages" in entry.model_fields_set:
            rule.stages = list(map(self._stage, entry.stages))
            fields.pop("reviewers", None)
            fields.pop("approvals", None)
        elif rule.has_stages and (stages is not None or entry.reviewers):
            rule.stages = []
        return rule.path != before

    def _stage(self, entry: StageEntry) -> Stage:
        return Stage(
            manager=entry.manager,
            reviewers=self._group(entry.reviewers) if entry.reviewers else None,
            approvals=entry.approvals,
            escalate_after=entry.escalate_after,
            escalate_to=self._group(entry.escalate_to) if entry.escalate_to else None,
        )

    def _accept(self, rule: Rule) -> None:
        rule.check_alone()
        self._changed.append(rule)

    def _place(self, label: str, rule: Rule) -> tuple[Server | None, RemovedServer | None]:
        if label in ("", "*"):
            return None, None
        if server := self._servers.get(label.lower()):
            return server, None
        if rule.removed_server and rule.removed_server.label.lower() == label.lower():
            return None, rule.removed_server
        if removed := self._removed.get(label.lower()):
            return None, removed
        raise ValidationError({"server": f"There is no shared server “{label}”."})
