"""Making the database say what a declaration says, through the same actions as the pages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction

from chatapp.accounts.actions import ensure_group, keeping_an_admin, save_user
from chatapp.accounts.models import User
from chatapp.accounts.names import find_group
from chatapp.accounts.passwords import NONE_FOR_A_SERVICE
from chatapp.calls import notices
from chatapp.calls.rechecks import review_open_calls
from chatapp.lib import locks
from chatapp.lib.addresses import same_origin
from chatapp.lib.errors import Refused, in_words
from chatapp.notifications.actions import save_channel
from chatapp.notifications.models import Channel
from chatapp.operations.config import filled_texts
from chatapp.operations.config.apply_managers import in_doubt, is_in_doubt, set_manager
from chatapp.operations.config.apply_rules import RuleUpdates
from chatapp.operations.config.declaration import (
    BudgetEntry,
    ChannelEntry,
    ControlsEntry,
    Declaration,
    ModelEntry,
    ProviderEntry,
    ServerEntry,
    UserEntry,
)
from chatapp.operations.config.testing import Tests
from chatapp.operations.config.updating import USER_COLUMNS, Outcome, about_kept, given, kept, update
from chatapp.operations.config.warnings import Warnings
from chatapp.policy import preview_checks
from chatapp.policy.models import Rule
from chatapp.policy.previews import check_size, replace_previews
from chatapp.providers.actions import save_model, save_provider
from chatapp.providers.kinds import ABILITIES, BUILTIN
from chatapp.providers.models import Provider
from chatapp.servers.actions import save_server
from chatapp.servers.controls import save_controls
from chatapp.servers.models import Controls, Server, url_keys
from chatapp.usage.actions import save_budget
from chatapp.usage.models import Budget

_PLACE = ("base_url", "project", "region", "resource", "model_file")  # of a provider
_CREDENTIALS = ("token", "headers", "oauth_client_id", "oauth_client_secret")  # of a server


def apply(declaration: Declaration, *, dry_run: bool = False, prune: bool = False) -> list[str]:
    """All or nothing. Returns one line for each entry, and one for each warning. Raises Refused.

    Every other writer waits for the transaction, so hashing, compiling, listing and judging all happen outside it.
    """
    if prune and "rules" not in declaration.model_fields_set:
        raise Refused("It has no rules, so --prune cannot tell which to keep. To keep none, write rules: [].")
    write = partial(write_rows, declaration, prepare(declaration), prune=prune)
    passed, found = [], {}
    if declaration.tests:
        with locks.policy():
            write()
            tests = Tests(declaration)
            transaction.set_rollback(True)
        found = tests.list_tools()
        if failures := tests.run(found):
            raise Refused("\n".join(failures))
        passed = [f"tests: {len(declaration.tests)} passed"]
    with locks.policy():
        report = write()
        warnings = Warnings.knowing(declaration, found)
        transaction.set_rollback(dry_run)
    if not dry_run:
        review_open_calls()  # the running server, if there is one, hears nothing from this process
        notices.look_again()
    oddities = [*warnings.about_this_machine(), *warnings.about_the_set_up()]
    return [*report, *(f"warning: {each}" for each in oddities), *warnings.notes(), *passed]


def prepare(declaration: Declaration) -> dict[str, str]:
    """Do what is slow before `write_rows`. Returns the hash of each user's password."""
    hashes = {entry.username: _hash_of(entry) for entry in declaration.users}
    for rule in declaration.rules:
        with _refusing(f"rule {rule.name}"):
            Rule(when=rule.when).check_condition()
    for server in declaration.servers:
        with _refusing(f"server {server.label}"):
            check_size(server.declared_previews)
        for tool, declared in server.declared_previews.items():
            with _refusing(f"server {server.label}: preview of {tool[: preview_checks.LONGEST_NAME]}"):
                if mistakes := preview_checks.mistakes(tool, declared):
                    raise ValidationError(mistakes)
    for channel in declaration.channels:
        # This loads the library that reads its address. Whether it is valid can depend on a secret that is stored.
        with suppress(ValidationError):
            Channel(kind=channel.kind, url=channel.url, secret=channel.secret).clean()
    return hashes


@locks.policy()
def write_rows(declaration: Declaration, hashes: dict[str, str], *, prune: bool = False) -> list[str]:
    rules = RuleUpdates()
    steps: list[tuple[str, Callable[[], Outcome]]] = [
        *((f"user {each.username}", partial(_user, each, hashes[each.username])) for each in declaration.users),
        *((f"provider {each.name}", partial(_provider, each)) for each in declaration.providers),
        *((f"server {each.label}", partial(_server, each, declaration)) for each in declaration.servers),
        *((f"rule {each.name}", partial(rules.add, each)) for each in declaration.rules),
        *((f"channel {each.name}", partial(_channel, each)) for each in declaration.channels),
        *((f"budget of {each.name}", partial(_budget, each)) for each in declaration.budgets),
    ]
    if declaration.controls:
        steps.append(("controls", partial(_controls, declaration.controls)))
    outcomes = []
    with keeping_an_admin():
        for title, step in steps:
            with _refusing(title):
                outcomes.append((title, step()))
        for entry, (title, outcome) in zip(declaration.users, outcomes, strict=False):
            with _refusing(title):
                if set_manager(entry, declaration):
                    outcome.changed.append("manager")
    rules.store()
    filled_texts.note(declaration.templates)
    left_out = []
    if "rules" in declaration.model_fields_set:
        left_out = rules.settle_left_out(prune=prune)
    return [
        *(f"{title}: {outcome}" for title, outcome in outcomes),
        *left_out,
        *(f"warning: {title}: {about_kept(outcome.kept)}" for title, outcome in outcomes if outcome.kept),
    ]


@contextmanager
def _refusing(title: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Refused(f"{title}: {in_words(error)}") from None


def _hash_of(entry: UserEntry) -> str:
    """The stored hash if it is of this password already, since a new one would sign the person out."""
    if not entry.password:
        return ""
    stored = User.objects.filter(username__iexact=entry.username).values_list("password", flat=True).first()
    if stored and check_password(entry.password, stored):
        return stored
    return make_password(entry.password)


def _groups(names: list[str] | None) -> set[Group] | None:
    if names is None:
        return None
    return set(map(ensure_group, names))


def _user(entry: UserEntry, password_hash: str) -> Outcome:
    user = User.objects.filter(username__iexact=entry.username).first() or User(username=entry.username)
    may_be_someone_else = is_in_doubt(user, entry)
    said = given(entry, without=["username", "password", "groups", "owners", "manager"])
    fields = {USER_COLUMNS.get(key, key): value for key, value in said.items()}
    is_service = fields.get("is_service", user.is_service)
    if is_service and entry.password:
        raise ValidationError({"password": NONE_FOR_A_SERVICE})
    if entry.owners and not is_service:
        raise ValidationError({"owners": "Only a service account has owners. Give service: true too."})
    if entry.owners:
        fields["owners"] = ensure_group(entry.owners)
    if password_hash:
        fields = {"password": password_hash, **fields}
    groups = _groups(entry.groups)

    def save() -> None:
        if may_be_someone_else:
            raise in_doubt(user)
        save_user(user, groups, None)

    return update(user, fields, save, groups=groups)


def _provider(entry: ProviderEntry) -> Outcome:
    provider = Provider.objects.filter(name__iexact=entry.name).first() or Provider()
    said = given(entry)
    kind = said.get("kind", provider.kind)
    place = {name: said.get(name, getattr(provider, name)) for name in _PLACE}
    lapsing: list[str] = [ability for ability in ABILITIES if getattr(provider, ability)]
    # A key must not follow a provider to another host, and nor must the address of one kind pass to another.
    if kind != provider.kind:
        lapsing += [*_PLACE, "api_key"]
    elif provider.pk and not same_origin(provider.url, Provider(kind=kind, **place).url):
        lapsing += ["api_key"]
    ours = ["base_url", "api_key"] if kind == BUILTIN else []
    fields = given(entry, lapsing=lapsing, without=["models", *ours])
    is_new_key = fields.get("api_key") not in (None, "", provider.api_key)
    if is_new_key and provider.base_url and "base_url" not in fields:
        # The key could be meant for the stored address or for the usual one, and must reach no other.
        raise ValidationError({"base_url": 'Give it with the new api_key, or give "" for the usual address.'})

    offered = [model.name for model in provider.chat_models.all()] if provider.pk else []
    names = [model.name for model in entry.models] if "models" in entry.model_fields_set else offered
    if kind != BUILTIN and not names:
        raise ValidationError({"models": "Name at least one model."})

    def save() -> None:
        provider.from_environment = False  # or the next start would undo this change
        save_provider(provider, None, names)

    outcome = update(
        provider,
        fields,
        save,
        kept=kept(provider, entry, [*fields, *ours]),
        also_changed=["models"] if kind != BUILTIN and set(offered) != set(names) else [],
    )
    for model in entry.models:
        if _model(provider, model).changed and "models" not in outcome.changed:
            outcome.changed.append("models")
    return outcome


def _model(provider: Provider, entry: ModelEntry) -> Outcome:
    model = provider.chat_models.earliest("id") if provider.is_builtin else provider.chat_models.get(name=entry.name)
    groups, fields = _groups(entry.groups), given(entry, without=["name", "groups"])
    return update(model, fields, lambda: save_model(model, None, groups), groups=groups)


def _server(entry: ServerEntry, declaration: Declaration) -> Outcome:
    server = Server.objects.shared().filter(label__iexact=entry.label).first() or Server()
    lapsing = ["url", "command", "repeatable_tools"]
    if server.mode == Server.Mode.HOSTED:
        lapsing += ["mode"]
    # Secrets must not follow a server to another host or program.
    if not same_origin(server.url, entry.url):
        lapsing += _CREDENTIALS
    if server.command != entry.command:
        lapsing += ["args", "env", "cwd"]
    if entry.command:
        lapsing += ["per_user"]
    if entry.per_user or entry.oauth_client_id:
        lapsing += ["token"]
    fields = given(entry, lapsing=lapsing, without=["groups", "listing", "previews"])
    if "*" in (entry.allowed_tools or []):
        fields["allowed_tools"] = None
    filled_in = url_keys.note_filled(entry.url, declaration.variables_in(entry.url))
    if not filled_in.items() <= server.filled_in.items():
        fields["filled_in"] = filled_in

    groups = _groups(given(entry).get("groups"))

    def still_stored() -> list[str]:
        names = kept(server, entry, entry.model_fields_set.union(fields))
        if groups is None and server.pk and server.groups.exists():
            names.append("groups")
        return names

    save = partial(save_server, server, None, groups, chosen=fields)
    outcome = update(server, fields, save, groups=groups, kept=still_stored())
    if "previews" in entry.model_fields_set and replace_previews(server, entry.declared_previews, None):
        outcome.changed.append("previews")
    outcome.kept = still_stored()  # It may have taken over from a removed server.
    return outcome


def _channel(entry: ChannelEntry) -> Outcome:
    channel = Channel.objects.filter(name__iexact=entry.name).first() or Channel()
    fields = given(entry, lapsing=["secret"] if channel.kind != entry.kind else [])
    if "reviewers" in fields:
        fields["reviewers"] = ensure_group(entry.reviewers) if entry.reviewers else None
    return update(channel, fields, lambda: save_channel(channel, None), kept=kept(channel, entry, fields))


def _budget(entry: BudgetEntry) -> Outcome:
    user = User.objects.filter(username__iexact=entry.user).first()
    if entry.user and not user:
        raise ValidationError({"user": f"There is no user “{entry.user}”."})
    # Making the group would turn a misspelt name into a limit on nobody.
    group = find_group(entry.group)
    if entry.group and not group:
        raise ValidationError({"group": f"There is no group “{entry.group}”."})
    budget = Budget.objects.filter(user=user, group=group).first() or Budget(user=user, group=group)
    fields = given(entry, without=["user", "group"])
    still_stored = kept(budget, entry, [*fields, "user", "group"])
    return update(budget, fields, lambda: save_budget(budget, None), kept=still_stored)


def _controls(entry: ControlsEntry) -> Outcome:
    controls = Controls.current()
    return update(controls, given(entry), lambda: save_controls(controls, None))
