from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext, gettext_lazy

from chatapp.accounts.models import User
from chatapp.chats.options import Options
from chatapp.lib.errors import Refused
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server
from chatapp.web.forms.options import OptionsForm
from chatapp.web.requests import cleaned

_GONE = {"invalid_choice": gettext_lazy("This is no longer available. Reload the page and choose again.")}


def attachment_ids(data: QueryDict) -> list[UUID]:
    try:
        return [UUID(value) for value in data.getlist("attachments")]
    except ValueError:
        raise Refused(gettext("An attachment's id is not valid. Reload the page.")) from None


class Settings(NamedTuple):
    model: ChatModel | None
    servers: list[Server]
    instructions: str
    options: Options


def read_settings(user: User, data: QueryDict) -> Settings:
    """A server that has gone since the page was drawn is left out, which only takes tools away."""
    form, options = _form(user, data), OptionsForm(data)
    del form.fields["servers"]
    chosen = cleaned(form)
    cleaned(options)
    servers = [server for server in Server.objects.usable_by(user) if str(server.pk) in data.getlist("servers")]
    return Settings(chosen["model"], servers, chosen["instructions"], options.options)


def read_change(user: User, stored: Settings, data: QueryDict) -> Settings:
    """The settings with one changed, which `only` names. For a server's switch, `server` says whose it is."""
    name = data.get("only", "")
    if name == "servers":
        servers = [server for server in stored.servers if str(server.pk) != data.get("server")]
        if data.get("servers") == "true":
            servers += _only(name, _form(user, {name: [data.get("server")]}))
        return stored._replace(servers=servers)
    if name in Options.model_fields:
        options = OptionsForm(data, options=stored.options)
        _only(name, options)
        return stored._replace(options=options.options)
    if name not in ("model", "instructions"):
        raise Refused(gettext("A chat has no such setting."))
    return stored._replace(**{name: _only(name, _form(user, data))})


def _only(name: str, form: forms.Form) -> Any:
    form.fields = {name: form.fields[name]}
    return cleaned(form)[name]


def _form(user: User, data: Any) -> forms.Form:
    form = forms.Form(data)
    form.fields = {
        "model": forms.ModelChoiceField(ChatModel.objects.offered_to(user), required=False, error_messages=_GONE),
        "servers": forms.ModelMultipleChoiceField(Server.objects.usable_by(user), required=False, error_messages=_GONE),
        "instructions": forms.CharField(required=False),
    }
    return form
