from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import numbers, schemas
from chatapp.policy.built import BuiltCondition
from chatapp.policy.comparisons import NUMBER_TESTS, TESTS, TEXT_TESTS, Comparison
from chatapp.policy.models import NAME_ALLOWS_NOTHING, Rule
from chatapp.policy.sentences import sentence
from chatapp.policy.verdicts import covers_tool
from chatapp.servers.models import RemovedServer, Server, Tool
from chatapp.web.forms.fields import DurationField, read_number

_APPLIES = [
    ("", gettext_lazy("To every call")),
    ("comparison", gettext_lazy("When an argument…")),
    ("cel", gettext_lazy("When a CEL condition holds")),
]
_ORIGINS = [
    ("", gettext_lazy("Anywhere")),
    ("chat", gettext_lazy("A chat")),
    ("hand", gettext_lazy("A person, by hand")),
    ("agent", gettext_lazy("An agent")),
    ("no_agent", gettext_lazy("Anywhere but an agent")),
]
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_KIND_WORDS = {
    "string": gettext_lazy("text"),
    "number": gettext_lazy("a number"),
    "integer": gettext_lazy("a number"),
    "boolean": gettext_lazy("true or false"),
}
_REMOVED = "removed"


class _ServerField(forms.ModelChoiceField[Server]):
    """The rule of a removed server has one more choice, which is to stay at that address."""

    takes_removed = False

    def offer(self, removed: RemovedServer) -> None:
        self.takes_removed = True
        self.widget.choices = [(_REMOVED, _("%(server)s (removed)") % {"server": removed}), *self.widget.choices]

    def to_python(self, value: Any) -> Server | None:
        if value == _REMOVED and self.takes_removed:
            return None
        return super().to_python(value)


class RuleForm(forms.ModelForm[Rule]):
    version_seen = forms.IntegerField(required=False, widget=forms.HiddenInput)
    applies = forms.ChoiceField(label=gettext_lazy("Applies"), required=False, choices=_APPLIES)
    argument = forms.CharField(label=gettext_lazy("Argument"), required=False, widget=forms.Select)
    test = forms.ChoiceField(label=gettext_lazy("Comparison"), required=False, choices=list(TESTS.items()))
    value = forms.CharField(label=gettext_lazy("Value"), required=False, max_length=500)
    summed = forms.BooleanField(
        label=gettext_lazy("Add it up over the requester's calls of the last 24 hours"), required=False
    )
    any_case = forms.BooleanField(label=gettext_lazy("Ignore letter case"), required=False)
    if_given = forms.BooleanField(
        label=gettext_lazy("Only if the argument is given"),
        required=False,
        help_text=gettext_lazy("A call without it then does not match this rule."),
    )
    origin = forms.ChoiceField(label=gettext_lazy("For calls from"), required=False, choices=_ORIGINS)
    agent = forms.CharField(
        label=gettext_lazy("Agent"),
        required=False,
        max_length=60,
        help_text=gettext_lazy("Its exact name, for a rule that asks or denies. Leave it empty for every agent."),
    )
    expires = DurationField(
        label=gettext_lazy("Expires after"),
        required=True,
        help_text=gettext_lazy("How long a call may wait, such as 30 min or 24 h."),
    )

    class Meta:
        model = Rule
        fields = [
            *("name", "server", "tool"),
            *("applies", "argument", "test", "value", "any_case", "if_given", "summed", "origin", "agent", "when"),
            *("effect", "reviewers", "approvals", "self_approval", "require_note", "expires"),
        ]
        field_classes = {"server": _ServerField}
        labels = {
            "name": gettext_lazy("Name"),
            "server": gettext_lazy("Server"),
            "tool": gettext_lazy("Tool"),
            "when": gettext_lazy("Condition"),
            "effect": gettext_lazy("Effect"),
            "reviewers": gettext_lazy("Reviewers"),
            "approvals": gettext_lazy("Approvals needed"),
            "self_approval": gettext_lazy("A reviewer may approve their own call"),
            "require_note": gettext_lazy("Each approval needs a note"),
        }
        help_texts = {
            "tool": gettext_lazy(
                "A tool's name. * stands for any text, so get_* covers every tool that starts with get_."
            ),
            "when": gettext_lazy(
                "It can use args, tool, server, requester.name, requester.groups, origin, agent, chat.servers, "
                "chat.tools, and for the last 24 hours total, count and recent. The origin is chat, hand or agent. "
                "An allow rule cannot use agent, which is the agent's name. Text is compared with its letter case. "
                "To test an argument only if it is given, begin with has(args.name) &&."
            ),
        }
        widgets = {
            "tool": forms.TextInput(attrs={"list": "tool-names"}),
            "when": forms.Textarea(attrs={"rows": 3, "class": "mono", "spellcheck": "false"}),
        }

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        server, reviewers = (cast("forms.ModelChoiceField[Any]", self.fields[name]) for name in ("server", "reviewers"))
        server.queryset, server.required = Server.objects.managed_by(user), not user.is_admin
        server.empty_label, reviewers.empty_label = _("Any server") if user.is_admin else None, _("The requester")
        if not user.is_admin:
            reviewers.queryset, reviewers.widget = Group.objects.none(), forms.HiddenInput()
        elif not Group.objects.exists():
            words = _('For others to decide, <a href="{}" target="_blank">add a group</a>.')
            reviewers.help_text = format_html(words, reverse("admin:auth_group_add"))
        self.initial["version_seen"] = self.instance.version
        if not user.is_admin and not self.instance.pk:
            self.initial["server"] = server.queryset.first()
        if self.instance.removed_server:
            cast(_ServerField, server).offer(self.instance.removed_server)
            self.initial["server"] = _REMOVED
        self._look_up_tools(server)
        self._show_condition(user.is_admin)
        # A former admin's rule can hold CEL. Without that choice, a browser would send "To every call".
        if not user.is_admin and self.initial.get("applies") != "cel":
            cast(forms.ChoiceField, self.fields["applies"]).choices = _APPLIES[:2]

    def _look_up_tools(self, server: "forms.ModelChoiceField[Any]") -> None:
        """What the chosen server and pattern offer to pick from."""
        try:
            chosen = server.to_python(self["server"].value())
        except ValidationError:
            chosen = None
        draft = Rule(server=chosen, tool=str(self["tool"].value() or "").strip())
        self.tools: list[Tool] = []
        if chosen:
            self.tools = list(chosen.tools.all())
        elif not server.required:
            self.tools = list(Tool.objects.filter(server__owner=None))
        matching = [tool for tool in self.tools if covers_tool(draft, tool.name)]
        self.kinds = {name: kind for tool in matching for name, kind in schemas.kinds(tool.input_schema).items()}

    def _show_condition(self, may_use_cel: bool) -> None:
        built = BuiltCondition.read(self.instance.when)
        if built and (self._reads_back(built) or not may_use_cel):
            self.initial.update(origin=built.origin, agent=built.agent)
            if simple := built.check:
                typed = {"argument": simple.field, "test": simple.test, "value": _spell(simple.value)}
                self.initial.update(typed, applies="comparison", summed=simple.summed)
                self.initial.update(if_given=simple.if_given, any_case=simple.any_case)
        else:
            self.initial["applies"] = "cel"
        names = [name for name, kind in self.kinds.items() if kind not in ("array", "object")]
        names = list(dict.fromkeys(filter(None, [*names, self["argument"].value()])))
        self.fields["argument"].widget.choices = [("", _("Choose…")), *((name, name) for name in names)]

    def _reads_back(self, built: BuiltCondition) -> bool:
        if built.agent != " ".join(built.agent.split()):
            return False
        if built.hours or not isinstance(built.check, Comparison | None):
            return False
        if not (simple := built.check):
            return True
        try:
            value = self._read_value(simple.field, simple.test, _spell(simple.value).strip())
        except ValidationError:
            return False
        return repr(value) == repr(simple.value)

    def _read_value(self, name: str, test: str, text: str) -> str | float | bool:
        kind = self.kinds.get(name) or ("number" if test in NUMBER_TESTS else "string")
        is_number = kind in ("number", "integer")
        if (test in NUMBER_TESTS and not is_number) or (test in TEXT_TESTS and kind != "string"):
            raise ValidationError(
                _("“%(tests)s” does not work on %(name)s, which is %(kind_words)s.")
                % {"tests": TESTS[test], "name": name, "kind_words": _KIND_WORDS.get(kind, kind)}
            )
        if kind == "boolean" and text.lower() not in _TRUTHS:
            raise ValidationError(_("Enter true or false."))
        if not text:
            raise ValidationError(_("Enter a value."))
        if is_number:
            return read_number(text)
        if kind == "boolean":
            return _TRUTHS[text.lower()]
        return text

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        if data.get("version_seen") not in (None, self.instance.version):
            self.data = {**{name: self.data[name] for name in self.data}, "version_seen": self.instance.version}
            words = _(
                "Someone changed this rule while you were editing it. It now says: %(rule)s "
                "Save again to replace theirs."
            )
            self.add_error(None, words % {"rule": _spell_out(self.instance)})
        if self["server"].value() != _REMOVED:
            self.instance.removed_server = None
        if "version_seen" in self.data:  # Only the page sends this. Any other sender meant all that it sent.
            self._drop_what_is_hidden(data)
        if data.get("applies") == "comparison":
            data["when"] = self._build(data, self._comparison(data))
        elif self.data.get("applies") == "":
            data["when"] = self._build(data, None)
        elif data.get("applies") and not data.get("when"):
            self.add_error("when", _("Enter a condition, or apply the rule to every call."))
        return data

    def _drop_what_is_hidden(self, data: dict[str, Any]) -> None:
        """The page only hides what a choice makes no use of, so that it is still there if the choice is undone."""
        unused: dict[str, Any] = {}
        if data.get("effect") in (Rule.Effect.ALLOW, Rule.Effect.DENY):
            unused = {"reviewers": None, "require_note": False, "approvals": 1}
        elif "reviewers" in data and not data["reviewers"]:
            unused = {"approvals": 1}
        for name, value in unused.items():
            self.errors.pop(name, None)
            data[name] = value

    def _build(self, data: dict[str, Any], comparison: Comparison | None) -> str:
        origin = data.get("origin", "")
        agent = data.get("agent", "") if origin == "agent" else ""
        if agent and data.get("effect") == Rule.Effect.ALLOW:
            self.add_error("agent", NAME_ALLOWS_NOTHING)
            return ""
        return BuiltCondition(origin, agent, comparison).source

    def _comparison(self, data: dict[str, Any]) -> Comparison | None:
        name, test = data.get("argument"), data.get("test")
        if not name or not test:
            self.add_error("test" if name else "argument", _("Choose one."))
            return None
        try:
            value = self._read_value(name, test, data.get("value", ""))
        except ValidationError as error:
            self.add_error("value", error)
            return None
        if data.get("summed") and isinstance(value, str | bool):
            self.add_error("summed", _("Only a number can be added up."))
        any_case = data.get("any_case", False) and isinstance(value, str)
        return Comparison(name, test, value, data.get("summed", False), data.get("if_given", False), any_case)


def _spell_out(rule: Rule) -> str:
    if rule.when and not BuiltCondition.read(rule.when):
        return _("%(sentence)s Its condition is “%(when)s”.") % {"sentence": sentence(rule), "when": rule.when}
    return sentence(rule)


def _spell(value: str | float | bool) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else numbers.spell(value)
