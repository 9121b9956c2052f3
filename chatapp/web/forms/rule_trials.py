"""The forms of the page that tries a made-up call. Its arguments have the form of a call by hand."""

from dataclasses import replace
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib.text import reveal
from chatapp.policy.overview import tools_shown_to
from chatapp.policy.own_trials import MOST_EARLIER, tools_to_try
from chatapp.policy.trials import MadeUpCall
from chatapp.servers.models import Server, Tool


class ToolPicker(forms.Form):
    """It is never bound: a choice that is not on offer gives way to the first that is."""

    server = forms.ChoiceField(label=gettext_lazy("Server"))
    tool = forms.ChoiceField(label=gettext_lazy("Tool"))
    shown = forms.CharField(widget=forms.HiddenInput)  # the server and tool whose argument fields are on the page

    def __init__(self, user: User, asked: QueryDict, *, may_list: bool) -> None:
        super().__init__()
        servers = {str(server.pk): server for server in Server.objects.known_to(user)}
        self.chosen_server = servers.get(asked.get("server", "")) or next(iter(servers.values()), None)
        find_tools = tools_to_try if may_list else tools_shown_to
        tools = {str(tool.pk): tool for tool in find_tools(user, self.chosen_server)} if self.chosen_server else {}
        self.chosen_tool = tools.get(asked.get("tool", "")) or next(iter(tools.values()), None)

        self._offer("server", {pk: _label(server) for pk, server in servers.items()}, self.chosen_server)
        self._offer("tool", {pk: reveal(tool.name) for pk, tool in tools.items()}, self.chosen_tool)
        self.initial["shown"] = f"{self.initial['server']}/{self.initial['tool']}"
        self.has_changed_tool = asked.get("shown") != self.initial["shown"]
        shown_server, _slash, shown_tool = asked.get("shown", "").partition("/")
        self.has_other_tools = shown_server != str(self.initial["server"]) or shown_tool not in tools

    def _offer(self, name: str, choices: dict[str, str], chosen: Server | Tool | None) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices
        self.initial[name] = chosen.pk if chosen else ""


def _label(server: Server) -> str:
    return _("%(server)s (your own)") % {"server": server.label} if server.owner_id else server.label


class CircumstancesForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.none(), label=gettext_lazy("Person"), empty_label=None)
    origin = forms.ChoiceField(
        label=gettext_lazy("Comes from"),
        choices={
            "chat": gettext_lazy("A chat"),
            "hand": gettext_lazy("A person, by hand"),
            "agent": gettext_lazy("An agent"),
        },
    )
    agent = forms.CharField(label=gettext_lazy("Name of the agent"), required=False, max_length=60)
    at = forms.DateTimeField(
        label=gettext_lazy("Time"), required=False, widget=forms.TextInput(attrs={"type": "datetime-local"})
    )
    repeats = forms.IntegerField(
        label=gettext_lazy("Earlier calls"),
        required=False,
        initial=0,
        min_value=0,
        max_value=MOST_EARLIER,
        help_text=gettext_lazy("How often the same call has just run."),
    )

    def __init__(self, user: User, data: QueryDict | None) -> None:
        super().__init__(data, initial={"person": user})
        self._user = user
        self.fields["at"].help_text = _("In %(zone)s. Empty means now.") % {
            "zone": timezone.get_current_timezone_name()
        }
        if user.is_admin:
            people = cast("forms.ModelChoiceField[User]", self.fields["person"])
            people.queryset = User.objects.filter(is_active=True).order_by("username")
        else:
            del self.fields["person"]

    def call_of(self, tool: Tool, arguments: dict[str, Any]) -> MadeUpCall:
        data = self.cleaned_data
        agent = data["agent"] if data["origin"] == "agent" else ""
        at = data["at"] or timezone.now()
        call = MadeUpCall(data.get("person", self._user), tool, arguments, data["origin"], agent, at)
        return replace(call, earlier=[call] * (data["repeats"] or 0))
