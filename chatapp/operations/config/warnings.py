"""What is odd about the outcome of an `apply` file."""

from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.db import transaction

from chatapp.lib import locks
from chatapp.lib.errors import in_words
from chatapp.notifications.models import Channel
from chatapp.operations.config.declaration import Declaration
from chatapp.operations.config.listings import Listing
from chatapp.policy import preview_checks
from chatapp.policy.models import Rule
from chatapp.policy.previews import previews_of
from chatapp.policy.recipes import own_previews
from chatapp.policy.warnings.flaws import Surroundings, lone_approvers, own_flaws
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.mcp import programs
from chatapp.servers.models import Server, Tool
from chatapp.usage.prices import is_priced


class Warnings:
    """Its rows are read before a dry run is undone, and the slow judging comes after."""

    def __init__(self, declaration: Declaration) -> None:
        rules = list(Rule.objects.filter(owner=None).with_details())
        declared = {entry.name for entry in declaration.rules}
        self._rules = [rule for rule in rules if rule.name in declared and rule.enabled]
        self._around = Surroundings(self._rules, rules)
        labels = [entry.label for entry in declaration.servers]
        self._servers = list(Server.objects.shared().filter(label__in=labels).prefetch_related("tools"))
        self._distrusted = list(Provider.objects.exclude(ran_unasked_at=None))
        self._models: list[ChatModel] = []
        if declaration.budgets:
            self._models = list(ChatModel.objects.offered().select_related("provider"))
        channels = Channel.objects.filter(name__in=[entry.name for entry in declaration.channels])
        asked = {group.pk for rule in rules for stage in rule.stages for group in stage.groups}
        self._unheard = list(channels.exclude(reviewers=None).exclude(reviewers__in=asked).select_related("reviewers"))

    @classmethod
    def knowing(cls, declaration: Declaration, found: dict[str, Listing]) -> "Warnings":
        """With the tools that were listed for the file's tests, where a server has none stored yet."""
        with locks.policy():
            for server in Server.objects.shared().filter(label__in=found, tools=None):
                tools = found[server.label].tools
                for tool in tools:
                    tool.pk, tool.server = None, server
                Tool.objects.bulk_create(tools)
            warnings = cls(declaration)
            transaction.set_rollback(True)
        return warnings

    def about_this_machine(self) -> Iterator[str]:
        for server in self._servers:
            if server.is_local and not programs.is_installed(server):
                yield f"server {server.label}: There is no program “{server.command}”. Install it, or give its path."

    def about_the_set_up(self) -> Iterator[str]:
        for provider in self._distrusted:
            yield (
                f"provider {provider}: It ran a tool without approval. Its servers go direct until an admin allows "
                "hosted ones again in the admin."
            )
        for model in self._models:
            if not is_priced(model):
                yield f"model {model}: It has no prices, so people with a budget cannot use it."
        for server in self._servers:
            yield from _about_previews(server)
        for rule in self._rules:
            for flaw in own_flaws(self._around, rule):
                yield f"rule {rule}: {flaw}"
        for channel in self._unheard:
            yield f"channel {channel}: No rule asks {channel.reviewers}, so it will hear nothing."

    def notes(self) -> Iterator[str]:
        """What may be just what the file's author wants, and so must not fail a check."""
        for server in self._servers:
            for tool, remarks in own_previews.remarks(server).items():
                for caution in remarks.cautions:
                    yield f"note: server {server}: preview of {tool}: {caution}"
        for rule in self._rules:
            for caution in lone_approvers(self._around, rule):
                yield f"note: rule {rule}: {caution}"


def _about_previews(server: Server) -> Iterator[str]:
    for tool, declared in previews_of(server).items():
        if misfits := preview_checks.misfits(tool, declared, server.listed_tools):
            yield f"server {server}: preview of {tool}: {in_words(ValidationError(misfits))}"
