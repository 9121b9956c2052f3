from itertools import zip_longest
from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group
from django.http import QueryDict
from django.utils.text import format_lazy
from django.utils.translation import gettext, gettext_lazy

from chatapp.accounts.models import User
from chatapp.chats.assistants import actions
from chatapp.chats.assistants.adopting import Choice
from chatapp.chats.assistants.templates import Template
from chatapp.chats.models.assistants import Assistant, Toolkit
from chatapp.chats.options import DEFAULT_INSTRUCTIONS
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal
from chatapp.policy.overview import tools_shown_to
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server
from chatapp.web.forms.fields import NamesField, as_invalid
from chatapp.web.forms.freshness import FreshForm
from chatapp.web.forms.options import OptionsForm

_USES = [
    ("", gettext_lazy("Not used")),
    ("all", gettext_lazy("All its tools")),
    ("some", gettext_lazy("Only some tools")),
]


class _OptionsForm(FreshForm, OptionsForm):
    seen_field = "seen_options"


class AssistantForm(FreshForm, forms.Form):
    name = forms.CharField(label=gettext_lazy("Name"), max_length=80, widget=forms.TextInput({"dir": "auto"}))
    description = forms.CharField(
        label=gettext_lazy("Description"), max_length=300, required=False, widget=forms.TextInput({"dir": "auto"})
    )
    instructions = forms.CharField(
        label=gettext_lazy("Instructions"),
        required=False,
        widget=forms.Textarea({"rows": 7, "dir": "auto", "placeholder": DEFAULT_INSTRUCTIONS}),
        help_text=gettext_lazy("Leave them empty for the ones shown in grey. Whoever you share it with can read them."),
    )
    model = forms.ModelChoiceField(
        ChatModel.objects.none(),
        label=gettext_lazy("Model"),
        required=False,
        empty_label=gettext_lazy("Each person's default"),
    )
    starters = forms.CharField(
        label=gettext_lazy("Starter prompts"),
        required=False,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
        help_text=format_lazy(
            gettext_lazy("One on each line, up to {most_starters}. A new chat offers them as buttons."),
            most_starters=actions.MOST_STARTERS,
        ),
    )

    def __init__(self, assistant: Assistant, data: QueryDict | None) -> None:
        super().__init__(data)
        self.assistant, owner, toolkit = assistant, assistant.owner, assistant.toolkit
        self.initial = {name: getattr(assistant, name) for name in self.base_fields}
        self.initial["starters"] = "\n".join(assistant.starters)
        cast(Any, self.fields["model"]).queryset = ChatModel.objects.offered_to(owner)
        self.options_form = _OptionsForm(data, options=assistant.options, use_required_attribute=False)
        self.examples = assistant.examples if data is None else _examples(data)
        self.server_rows: list[tuple[Server, forms.BoundField, forms.BoundField]] = []
        for server in Server.objects.usable_by(owner).prefetch_related("tools"):
            self._add_server(server, toolkit)

    def _add_server(self, server: Server, toolkit: Toolkit) -> None:
        chosen = toolkit.get(server)
        shown = [tool.name for tool in tools_shown_to(self.assistant.owner, server) if server.allows(tool.name)]
        self.fields[f"use-{server.pk}"] = forms.ChoiceField(
            label=server.label,
            required=False,
            choices=_USES,
            initial="" if server not in toolkit else "all" if chosen is None else "some",
        )
        self.fields[f"tools-{server.pk}"] = forms.MultipleChoiceField(
            required=False,
            choices=[(name, reveal(name)) for name in dict.fromkeys([*shown, *(chosen or [])])],
            initial=chosen,
            widget=forms.CheckboxSelectMultiple,
        )
        self.server_rows.append((server, self[f"use-{server.pk}"], self[f"tools-{server.pk}"]))

    @property
    def example_rows(self) -> list[dict[str, str]]:
        return self.examples or [{}]

    def clean(self) -> None:
        for _, use, tools in self.server_rows:
            if use.data == "some" and not tools.data:
                self.add_error(use.name, gettext("Tick at least one tool, or choose another setting."))
        if not self.options_form.is_valid() or self.errors:
            self.add_error(None, gettext("This is not saved yet. See what is marked below."))

    def save(self, actor: User) -> None:
        assistant, data = self.assistant, self.cleaned_data
        for name in ("name", "description", "instructions", "model"):
            setattr(assistant, name, data[name])
        assistant.starters, assistant.examples = data["starters"].splitlines(), self.examples
        assistant.options = self.options_form.options
        toolkit = {
            server: data[tools.name] if data[use.name] == "some" else None
            for server, use, tools in self.server_rows
            if data[use.name]
        }
        actions.save_assistant(assistant, toolkit, actor)


def _examples(data: QueryDict) -> list[dict[str, str]]:
    pairs = zip_longest(data.getlist("example_user"), data.getlist("example_assistant"), fillvalue="")
    return [{"user": message, "assistant": answer} for message, answer in pairs if (message + answer).strip()]


class SharingForm(FreshForm, forms.Form):
    people = NamesField(
        label=gettext_lazy("People"), help_text=gettext_lazy("Their user names, with commas between them.")
    )
    groups = forms.ModelMultipleChoiceField(
        Group.objects.none(), label=gettext_lazy("Groups"), required=False, widget=forms.CheckboxSelectMultiple
    )
    for_everyone = forms.BooleanField(label=gettext_lazy("Share with everyone"), required=False)

    def __init__(self, assistant: Assistant, data: QueryDict | None) -> None:
        people = [person.username for person in assistant.people.all()]
        initial = {"people": people, "groups": assistant.groups.all(), "for_everyone": assistant.for_everyone}
        super().__init__(data, initial=initial)
        self.assistant, ids = assistant, [group.pk for group in actions.groups_open_to(assistant)]
        cast(Any, self.fields["groups"]).queryset = Group.objects.filter(pk__in=ids).order_by("name")
        if not ids:
            del self.fields["groups"]
        if not (assistant.owner.is_admin or assistant.for_everyone):
            del self.fields["for_everyone"]

    def clean_people(self) -> list[User]:
        with as_invalid(Refused):
            return actions.people_named(self.cleaned_data["people"])

    def save(self, actor: User) -> None:
        data = self.cleaned_data
        actions.share(self.assistant, data["people"], data.get("groups", []), data.get("for_everyone", False), actor)


class TemplateForm(forms.Form):
    def __init__(self, template: Template, data: QueryDict | None) -> None:
        super().__init__(data)
        self._slots = template.slots
        for slot in template.slots:
            self.fields[slot.label] = forms.CharField(
                label=slot.title,
                required=slot.is_required,
                initial=slot.url,
                help_text=slot.help,
                widget=forms.TextInput({"inputmode": "url", "autocapitalize": "off", "spellcheck": "false"}),
            )
            self.fields[f"{slot.label}-allow"] = forms.BooleanField(
                label=gettext("Let the model %(reads_in_words)s without asking")
                % {"reads_in_words": slot.reads_in_words},
                required=False,
                initial=True,
            )

    @property
    def choices(self) -> dict[str, Choice]:
        data = self.cleaned_data
        return {slot.label: Choice(data[slot.label], data[f"{slot.label}-allow"]) for slot in self._slots}
