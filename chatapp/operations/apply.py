"""Making the database say what a declaration says, through the same actions as the pages."""

from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction

from chatapp.accounts.actions import ensure_group, save_user
from chatapp.accounts.models import User
from chatapp.accounts.names import find_group
from chatapp.approvals import notices
from chatapp.approvals.actions import review_open_calls
from chatapp.lib.errors import Refused, in_words
from chatapp.notifications.actions import save_channel
from chatapp.notifications.models import Channel
from chatapp.operations.declaration import (
    BudgetEntry,
    ChannelEntry,
    ControlsEntry,
    Declaration,
    ModelEntry,
    ProviderEntry,
    RuleEntry,
    ServerEntry,
    UserEntry,
)
from chatapp.policy.actions import save_rule
from chatapp.policy.flaws import flaws
from chatapp.policy.models import Rule
from chatapp.providers.actions import save_model, save_provider
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers import programs
from chatapp.servers.actions import save_server
from chatapp.servers.controls import save_controls
from chatapp.servers.models import Controls, Server
from chatapp.usage.actions import save_budget
from chatapp.usage.models import Budget
from chatapp.usage.prices import is_priced


@transaction.atomic
def apply(declaration: Declaration, *, dry_run: bool = False) -> list[str]:
    """All or nothing. Returns one line for each entry, and one for each warning."""
    steps: list[tuple[str, Callable[[Any], str], Any]] = [
        *((f"user {entry.username}", _user, entry) for entry in declaration.users),
        *((f"provider {entry.name}", _provider, entry) for entry in declaration.providers),
        *((f"server {entry.label}", _server, entry) for entry in declaration.servers),
        *((f"rule {entry.name}", _rule, entry) for entry in declaration.rules),
        *((f"channel {entry.name}", _channel, entry) for entry in declaration.channels),
        *((f"budget of {entry.name}", _budget, entry) for entry in declaration.budgets),
        *([("controls", _controls, declaration.controls)] if declaration.controls else []),
    ]
    report = []
    for title, step, entry in steps:
        try:
            report.append(f"{title}: {step(entry)}")
        except ValidationError as error:
            raise Refused(f"{title}: {in_words(error)}") from None
    report += _warnings(declaration)
    review_open_calls()  # the running server, if there is one, hears nothing from this process
    notices.look_again()
    transaction.set_rollback(dry_run)
    return report


def _update(row: models.Model, fields: dict[str, Any], save: Callable[[], None], **differs: bool) -> str:
    """It names what changed, since a key that the file leaves out can undo what someone chose on a page."""
    differs |= {name: getattr(row, name) != value for name, value in fields.items() if row.pk}
    changed = ", ".join(name for name in differs if differs[name])
    if row.pk and not changed:
        return "unchanged"
    outcome = f"updated ({changed})" if row.pk else "created"
    for name, value in fields.items():
        setattr(row, name, value)
    save()
    return outcome


def _user(entry: UserEntry) -> str:
    """Unlike other entries, a person keeps whatever the file does not mention, such as a password they chose."""
    user = User.objects.filter(username__iexact=entry.username).first() or User(username=entry.username)
    # Whoever takes a name first must not come into the rights that the file later gives that name.
    if user.chose_name and not (user.email and user.email.lower() == (entry.email or "").lower()):
        raise ValidationError(
            f"“{user.username}” chose that name, by single sign-on or invitation. Give their account's email too, or "
            "change them in the admin."
        )
    given = {
        "email": entry.email,
        "is_superuser": entry.admin,
        "is_active": entry.active,
        "private_addresses": entry.private_addresses,
    }
    groups = None if entry.groups is None else set(map(ensure_group, entry.groups))
    differs = bool(user.pk) and groups is not None and groups != set(user.groups.all())
    if is_new := bool(entry.password and not (user.pk and user.check_password(entry.password))):
        user.set_password(entry.password)
    fields = {name: value for name, value in given.items() if value is not None}
    return _update(user, fields, lambda: save_user(user, groups, None), groups=differs, password=is_new)


def _provider(entry: ProviderEntry) -> str:
    provider = Provider.objects.filter(name__iexact=entry.name).first() or Provider()
    fields = entry.model_dump(exclude={"models", *(("base_url", "api_key") if entry.kind == BUILTIN else ())})
    if entry.kind != BUILTIN and not entry.models:
        raise ValidationError({"models": "Name at least one model."})
    offered = {model.name for model in provider.chat_models.all()} if provider.pk else set()
    names = [model.name for model in entry.models]
    outcome = _update(
        provider,
        {**fields, "from_environment": False},
        lambda: save_provider(provider, None, names),
        models=entry.kind != BUILTIN and offered != set(names),
    )
    outcomes = {_model(provider, model) for model in entry.models}
    return "updated (models)" if outcome == "unchanged" and outcomes - {"unchanged"} else outcome


def _model(provider: Provider, entry: ModelEntry) -> str:
    """It keeps what the file does not mention, so a plain name never lifts a limit that was set in the admin."""
    model = provider.chat_models.earliest("id") if provider.is_builtin else provider.chat_models.get(name=entry.name)
    groups = None if entry.groups is None else set(map(ensure_group, entry.groups))
    differs = groups is not None and groups != set(model.groups.all())
    fields = entry.model_dump(exclude={"name", "groups"}, exclude_none=True)
    return _update(model, fields, lambda: save_model(model, None, groups), groups=differs)


def _server(entry: ServerEntry) -> str:
    """A file that says nothing of tools leaves their switches alone: one may be off because of an incident."""
    server = Server.objects.shared().filter(label__iexact=entry.label).first() or Server()
    groups = set(map(ensure_group, entry.groups))
    differs = bool(server.pk) and groups != set(server.groups.all())
    fields = entry.model_dump(exclude={"groups", "allowed_tools"})
    if entry.allowed_tools is not None:
        fields["allowed_tools"] = None if "*" in entry.allowed_tools else entry.allowed_tools
    return _update(server, fields, lambda: save_server(server, None, groups), groups=differs)


def _rule(entry: RuleEntry) -> str:
    rule = Rule.objects.filter(owner=None, name__iexact=entry.name).first() or Rule()
    server = Server.objects.shared().filter(label__iexact=entry.server).first()
    if not server and entry.server not in ("", "*"):
        raise ValidationError({"server": f"There is no shared server “{entry.server}”."})
    reviewers = ensure_group(entry.reviewers) if entry.reviewers else None
    return _update(
        rule, {**entry.model_dump(), "server": server, "reviewers": reviewers}, lambda: save_rule(rule, None)
    )


def _channel(entry: ChannelEntry) -> str:
    channel = Channel.objects.filter(name__iexact=entry.name).first() or Channel()
    reviewers = ensure_group(entry.reviewers) if entry.reviewers else None
    return _update(channel, {**entry.model_dump(), "reviewers": reviewers}, lambda: save_channel(channel, None))


def _budget(entry: BudgetEntry) -> str:
    user = User.objects.filter(username__iexact=entry.user).first()
    if entry.user and not user:
        raise ValidationError({"user": f"There is no user “{entry.user}”."})
    # Making the group would turn a misspelt name into a limit on nobody.
    group = find_group(entry.group)
    if entry.group and not group:
        raise ValidationError({"group": f"There is no group “{entry.group}”."})
    budget = Budget.objects.filter(user=user, group=group).first() or Budget(user=user, group=group)
    return _update(budget, entry.model_dump(exclude={"user", "group"}), lambda: save_budget(budget, None))


def _controls(entry: ControlsEntry) -> str:
    controls = Controls.current()
    return _update(controls, entry.model_dump(exclude_none=True), lambda: save_controls(controls, None))


def _warnings(declaration: Declaration) -> list[str]:
    rules, declared = list(Rule.objects.bearing_on(None)), {entry.name for entry in declaration.rules}
    channels = Channel.objects.filter(name__in=[entry.name for entry in declaration.channels]).exclude(reviewers=None)
    servers = Server.objects.shared().filter(label__in=[entry.label for entry in declaration.servers])
    return [
        *(
            f"warning: server {server.label}: There is no program “{server.command}”. Install it, or give its path."
            for server in servers
            if server.is_local and not programs.is_installed(server)
        ),
        *(
            f"warning: provider {provider}: It ran a tool without approval. Its servers go direct until an admin "
            "allows hosted ones again in the admin."
            for provider in Provider.objects.exclude(ran_unasked_at=None)
        ),
        *(
            f"warning: model {model}: It has no prices, so it adds nothing to a budget."
            for model in ChatModel.objects.offered()
            if declaration.budgets and not is_priced(model)
        ),
        *(f"warning: rule {rule}: {flaw}" for rule in rules if rule.name in declared for flaw in flaws(rule, rules)),
        *(
            f"warning: channel {channel}: No rule asks {channel.reviewers}, so it will hear nothing."
            for channel in channels.exclude(reviewers__in=[rule.reviewers_id for rule in rules if rule.reviewers_id])
        ),
    ]
