from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.conversations.options import Options
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server
from chatapp.web.forms.options import OptionsForm
from chatapp.web.forms.reading import cleaned

_GONE = {"invalid_choice": gettext_lazy("This is no longer available. Reload the page and choose again.")}


def read_settings(user: User, data: QueryDict) -> tuple[ChatModel | None, list[Server], str, Options]:
    form = forms.Form(data)
    form.fields = {
        "model": forms.ModelChoiceField(ChatModel.objects.offered_to(user), required=False, error_messages=_GONE),
        "servers": forms.ModelMultipleChoiceField(Server.objects.usable_by(user), required=False, error_messages=_GONE),
        "instructions": forms.CharField(required=False),
    }
    chosen, options = cleaned(form), OptionsForm(data)
    cleaned(options)
    return chosen["model"], list(chosen["servers"]), chosen["instructions"], options.options
