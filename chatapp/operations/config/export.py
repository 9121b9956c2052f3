"""Today's set-up as an `apply` file. A key is written only where it differs from its default."""

import os
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from io import StringIO
from pathlib import Path
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from chatapp.accounts.models import User
from chatapp.lib import durations
from chatapp.lib.data import Data
from chatapp.notifications.models import Channel
from chatapp.operations.config import declaration, filled_texts, listings
from chatapp.operations.config.declaration import Entry
from chatapp.operations.config.filling import escape
from chatapp.operations.config.hiding import Template, Variables
from chatapp.operations.config.updating import USER_COLUMNS
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Controls, Server, Tool
from chatapp.usage.models import Budget


class Export:
    """With `listings_folder`, it saves each server's tools there. The file will be in `folder`. Raises OSError."""

    def __init__(self, folder: Path = Path(), listings_folder: Path | None = None) -> None:
        self._folder, self._listings_folder = folder, listings_folder
        self._variables = Variables(filled_texts.Templates().of)
        self.warnings: list[str] = []
        sections: Data = {
            "users": list(map(_user, _by("username", User.objects.prefetch_related("groups", "owners", "manager")))),
            "providers": self._providers(),
            "servers": list(map(self._server, _by("label", Server.objects.shared()))),
            "rules": self._rules(),
            "channels": list(map(self._channel, _by("name", Channel.objects.all()))),
            "budgets": [_keys(budget, declaration.BudgetEntry) for budget in sorted(Budget.objects.all(), key=str)],
            "controls": _keys(Controls.current(), declaration.ControlsEntry),
        }
        sections = {name: self._with_variables(each, f"the {name}") for name, each in sections.items()}
        # `rules` is there even if it is empty, so that the file declares something.
        self.text = self._header() + _dump({name: each for name, each in sections.items() if each or name == "rules"})
        if len(self.text.encode()) > declaration.LARGEST_FILE:
            self.warnings.append("The file is larger than `apply` takes. Divide it into several.")

    @property
    def variables(self) -> list[str]:
        return list(self._variables.meanings)

    def _header(self) -> str:
        lines = ["Written by `sayso export`. It has no passwords, and nobody's own servers or rules."]
        if self._variables.meanings:
            lines.append("To apply it, set these variables:")
        lines += [f"  {name}: {meaning}" for name, meaning in self._variables.meanings.items()]
        return "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in lines)

    def _with_variables(self, value: Any, meaning: str, section: str = "") -> Any:
        section = section or meaning
        if isinstance(value, dict):
            return {key: self._with_variables(each, f"{key} of {section}", section) for key, each in value.items()}
        if isinstance(value, list):
            return [self._with_variables(each, meaning, section) for each in value]
        if isinstance(value, str | models.Model) and not isinstance(value, Template):
            return self._variables.hide_if_filled(str(value), meaning)
        return value

    def _hide(self, keys: Data, owner: str, meaning: str, *secrets: str) -> None:
        for key in secrets:
            if key in keys:
                keys[key] = self._variables.hide(keys[key], f"{owner} {key}", f"the {key} of {meaning}")

    def _providers(self) -> list[Data]:
        entries = []
        for provider in _by("name", Provider.objects.all()):
            keys = {"name": provider.name, "kind": provider.kind, **_keys(provider, declaration.ProviderEntry)}
            keys["models"] = [_model(model) for model in provider.chat_models.order_by("id")]
            if not keys["models"]:
                self.warnings.append(f"provider {provider}: It is left out, since it offers no model.")
                continue
            meaning = f"provider {provider}"
            if provider.is_builtin:  # Its address and key change at each start.
                keys = {key: value for key, value in keys.items() if key not in ("base_url", "api_key")}
            if "base_url" in keys:
                keys["base_url"] = self._variables.hide_in_url(
                    provider.base_url, {}, f"{provider} provider url", meaning
                )
            self._hide(keys, provider.name, meaning, "api_key")
            entries.append(keys)
        return entries

    def _server(self, server: Server) -> Data:
        keys, label, meaning = _keys(server, declaration.ServerEntry), server.label, f"server {server}"
        if server.url:
            keys["url"] = self._variables.hide_in_url(server.url, server.filled_in, f"{label} server url", meaning)
        self._hide(keys, label, meaning, "token", "oauth_client_secret")
        if server.args:
            keys["args"] = self._variables.hide_in_arguments(server.args, f"{label} arg", meaning)
        for key in ("headers", "env"):
            if key in keys:
                keys[key] = {
                    name: self._variables.hide(value, f"{label} {name}", f"{name} in the {key} of {meaning}")
                    for name, value in keys[key].items()
                }
        if self._listings_folder and (tools := self._tools_of(server)) is not None:
            file = self._listings_folder / f"{label}.json"
            listings.save(tools, file)
            keys["listing"] = Path(os.path.relpath(file, self._folder)).as_posix()
        return keys

    def _tools_of(self, server: Server) -> list[Tool] | None:
        """The accepted ones. A server that was declared and never used has none yet, so it is asked."""
        if server.is_pinned or server.listed_tools:
            return [tool for tool in server.listed_tools if not tool.is_new]
        listing = listings.fetch([listings.Source(server)])[server.label]
        if listing.problem:
            self.warnings.append(f"server {server}: Its tools were not saved. {listing.problem}")
            return None
        return listing.tools

    def _rules(self) -> list[Data]:
        entries = []
        for rule in _by("name", Rule.objects.filter(owner=None).with_details()):
            if rule.removed_server:  # Without its server, it would cover all of them.
                self.warnings.append(
                    f"rule {rule}: It is left out, since its server {rule.removed_server} was removed."
                )
            else:
                entries.append(_rule(rule))
        return entries

    def _channel(self, channel: Channel) -> Data:
        keys = _keys(channel, declaration.ChannelEntry)
        self._hide(keys, f"{channel.name} channel", f"channel {channel}", "url", "secret")
        return keys


def _by(column: str, rows: Iterable[Any]) -> list[Any]:
    """The same order on each database."""
    return sorted(rows, key=lambda row: (getattr(row, column).lower(), getattr(row, column)))


def _user(user: User) -> Data:
    return _keys(user, declaration.UserEntry, without=["password"])


def _rule(rule: Rule) -> Data:
    keys = _keys(rule, declaration.RuleEntry)
    if rule.has_stages:
        keys["stages"] = [_keys(stage, declaration.StageEntry) for stage in rule.stages]
    return keys


def _model(model: ChatModel) -> Data | str:
    keys = _keys(model, declaration.ModelEntry)
    if model.provider.is_builtin:
        keys["name"] = "built-in"  # It takes the name of whichever file runs.
    return keys if len(keys) > 1 else str(keys["name"])


def _keys(row: models.Model, entry: type[Entry], without: Iterable[str] = ()) -> Data:
    """The entry's keys that are columns of the row, so that a new key is exported without more ado."""
    columns = {column.name: column for column in (*row._meta.concrete_fields, *row._meta.many_to_many)}
    keys: Data = {}
    for key, field in entry.model_fields.items():
        column = columns.get(USER_COLUMNS.get(key, key))
        if not column or key in without:
            continue
        value = getattr(row, column.name)
        if column.many_to_many:
            groups: Iterable[Group] = value.all()
            value = sorted(group.name for group in groups) or None
        if value is not None and (field.is_required() or value != column.get_default()):
            keys[field.alias or key] = value
    return keys


def _dump(sections: Data) -> str:
    yaml, text = YAML(pure=True), StringIO()
    yaml.width = declaration.LARGEST_FILE
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_written(sections), text)
    return text.getvalue()


def _written(value: Any) -> Any:
    if isinstance(value, dict):
        return {_styled(key): _written(entry) for key, entry in value.items()}
    if isinstance(value, list):
        entries = CommentedSeq(map(_written, value))
        if all(type(entry) is str and entry.replace("-", "_").isidentifier() for entry in entries):
            entries.fa.set_flow_style()
        return entries
    if isinstance(value, Template):
        return DoubleQuotedScalarString(value)
    if isinstance(value, str | models.Model):
        return _styled(escape(str(value)))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f} s" if value.microseconds else durations.spell(value)
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else f"{value.normalize():f}"
    return value


def _styled(text: str) -> Any:
    """Whatever cannot be seen is written in double quotes, where it has an escape."""
    lines = text.split("\n")
    if text != text.strip() or not all(line.isprintable() and line == line.rstrip() for line in lines):
        return DoubleQuotedScalarString(text)
    if len(lines) > 1:
        return LiteralScalarString(text)
    if "${" in text:
        return DoubleQuotedScalarString(text)
    return text
