from contextlib import suppress
from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import schemas
from chatapp.policy import reading, totals
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.models import NAME_ALLOWS_NOTHING, Rule
from chatapp.policy.sentences import sentence
from chatapp.policy.verdicts import covers_tool
from chatapp.servers.models import RemovedServer, Server, Tool
from chatapp.web.forms.fields import DurationField
from chatapp.web.forms.rule_conditions import CEL, ConditionFields
from chatapp.web.forms.rule_stages import StageRow, StagesField

_FOR_ADMINS = ("per", "window", "fallback")
_ON_BY_DEFAULT = ("in_slack", "enabled")
_KEPT_IF_NOT_SENT = (*_FOR_ADMINS, "message", *_ON_BY_DEFAULT)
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


class RuleForm(ConditionFields, forms.ModelForm[Rule]):
    rarely_needed = ("message", "in_slack", "fallback", "enabled")

    version_seen = forms.IntegerField(required=False, widget=forms.HiddenInput)
    window = DurationField(
        label=gettext_lazy("Over the last"),
        required=True,
        help_text=gettext_lazy("Such as 1 h or 7 days, up to 31 days."),
    )
    expires = DurationField(
        label=gettext_lazy("Expires after"),
        required=True,
        help_text=gettext_lazy("How long a call may wait, such as 30 min or 24 h."),
    )
    stages = StagesField(
        label=gettext_lazy("Stages"),
        required=False,
        help_text=gettext_lazy(
            "A stage is asked once the one before it is met, and nobody counts twice. Escalating asks that group too: "
            "after the time, or at once if the stage has too few people. Time never approves a call."
        ),
    )

    class Meta:
        model = Rule
        fields = [
            *("name", "server", "tool"),
            *("applies", "argument", "test", "value", "dialect", "sql_test", "table", "place", "folder"),
            *("count_test", "number", "any_case", "if_given", "summed", "when", "per", "window"),
            *("origin", "agent", "timing", "days", "start", "end", "zone"),
            *("effect", "reviewers", "approvals", "stages", "self_approval", "require_note", "expires"),
            *("message", "in_slack", "fallback", "enabled"),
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
            "per": gettext_lazy("Counted for"),
            "message": gettext_lazy("Message"),
            "in_slack": gettext_lazy("Its calls may be decided in Slack"),
            "fallback": gettext_lazy("Use it only as a fallback"),
            "enabled": gettext_lazy("Switched on"),
        }
        help_texts = {
            "tool": gettext_lazy(
                "A tool's name. * stands for any text, so get_* covers every tool that starts with get_."
            ),
            "when": gettext_lazy(
                "It can use args, tool, server, requester.name, requester.groups, origin, agent, now, chat.servers, "
                'chat.tools, total, count, recent, sql(args.name, "postgres") and within(args.name, "/folder"). '
                "The origin is chat, hand or agent. "
                "An allow rule cannot use agent, which is the agent's name. Text is compared with its letter case. "
                "To test an argument only if it is given, begin with has(args.name) &&."
            ),
            "message": gettext_lazy("For the requester and the model: why this rule is there, or what to do instead."),
            "fallback": gettext_lazy(
                "It gives way when an ordinary rule of the admins matches, as in “deny everything else”."
            ),
        }
        widgets = {
            "tool": forms.TextInput(attrs={"list": "tool-names"}),
            "when": forms.Textarea(attrs={"rows": 3, "class": "mono", "spellcheck": "false"}),
            "per": forms.Select,
            "message": forms.Textarea(attrs={"rows": 2}),
        }

    def __init__(self, user: User, data: QueryDict | None, instance: Rule) -> None:
        self._sent = set(data or ())
        super().__init__(None if data is None else data.copy(), instance=instance)
        if self.is_bound:
            self._keep_what_was_not_sent()
        server, reviewers = (cast("forms.ModelChoiceField[Any]", self.fields[name]) for name in ("server", "reviewers"))
        server.queryset, server.required = Server.objects.managed_by(user), not user.is_admin
        server.empty_label, reviewers.empty_label = _("Any server") if user.is_admin else None, _("The requester")
        if not user.is_admin:
            reviewers.queryset, reviewers.widget = Group.objects.none(), forms.HiddenInput()
            del self.fields["stages"]
        else:
            self._offer_groups()
        self.initial["version_seen"] = self.instance.version
        if not user.is_admin and not self.instance.pk:
            self.initial["server"] = server.queryset.first()
        if self.instance.removed_server:
            cast(_ServerField, server).offer(self.instance.removed_server)
            self.initial["server"] = _REMOVED
        self._look_up_tools(server)
        self.show_condition(self.instance.when, may_use_cel=user.is_admin)
        self._offer_scopes()
        if not user.is_admin:
            for name in _FOR_ADMINS:
                del self.fields[name]

    def _offer_groups(self) -> None:
        groups = list(Group.objects.order_by("name"))
        if not groups:
            words = _('For others to decide, <a href="{}" target="_blank">add a group</a>.')
            self.fields["reviewers"].help_text = format_html(words, reverse("admin:auth_group_add"))
        cast(StagesField, self.fields["stages"]).offer(groups)
        self.initial["stages"] = list(map(StageRow.of, self.instance.stages)) if self.instance.has_stages else []
        # A sender that does not know of stages keeps them, unless it names reviewers in their place.
        if self.is_bound and not (self["stages"].data or "stages_shown" in self._sent or self.data.get("reviewers")):
            for row in self.initial["stages"]:
                row.add_to(cast(QueryDict, self.data))

    def _keep_what_was_not_sent(self) -> None:
        """The page sends "false" for a box that is not ticked, so that leaving one out need not mean "off"."""
        for name in set(_KEPT_IF_NOT_SENT) - self._sent:
            cast(QueryDict, self.data)[name] = str(self.fields[name].prepare_value(self.initial[name]))

    @property
    def is_unfolded(self) -> bool:
        shown = [self[name] for name in self.rarely_needed if name in self.fields]
        return any(field.errors or bool(field.value()) != (field.name in _ON_BY_DEFAULT) for field in shown)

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

    def _offer_scopes(self) -> None:
        scopes = {totals.REQUESTER: _("Each person"), totals.EVERYONE: _("Everyone together")}
        keys = [name for name, kind in self.kinds.items() if kind in ("", "string", "integer", "number")]
        for per in [*filter(None, map(_per_argument, keys)), self["per"].value()]:
            if per and per not in scopes:
                scopes[per] = _("Each value of %(argument)s") % {"argument": per.removeprefix("args.")}
        self.fields["per"].widget.choices = list(scopes.items())

    def clean_message(self) -> str:
        return " ".join(self.cleaned_data["message"].split())

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        if data.get("version_seen") not in (None, self.instance.version):
            cast(QueryDict, self.data)["version_seen"] = str(self.instance.version)
            words = _(
                "Someone changed this rule while you were editing it. It now says: %(rule)s "
                "Save again to replace theirs."
            )
            self.add_error(None, words % {"rule": _spell_out(self.instance)})
        if self["server"].value() != _REMOVED:
            self.instance.removed_server = None
        if data.get("applies") == CEL:
            if not data.get("when"):
                self.add_error("when", _("Enter a condition, or apply the rule to every call."))
        elif "applies" in self._sent:
            data["when"] = self._build(data)
        if "version_seen" in self._sent:  # Only the page sends this. Any other sender meant all that it sent.
            self._drop_what_is_hidden(data)
        if "stages" in data:
            self._set_stages(data)
        return data

    def _set_stages(self, data: dict[str, Any]) -> None:
        self.instance.stages = data["stages"]
        if not data["stages"]:
            return
        if data.get("reviewers") or data.get("approvals", 1) != 1:
            self.add_error("stages", _("Give reviewers and approvals in each stage, not beside the stages."))
        if "approvals" not in self._sent:
            self.errors.pop("approvals", None)
        data["reviewers"], data["approvals"] = self.instance.reviewers, self.instance.approvals

    def _drop_what_is_hidden(self, data: dict[str, Any]) -> None:
        """The page only hides what a choice makes no use of, so that it is still there if the choice is undone."""
        unused: dict[str, Any] = {}
        if data.get("effect") in (Rule.Effect.ALLOW, Rule.Effect.DENY):
            unused = {"reviewers": None, "require_note": False, "approvals": 1, "stages": []}
        elif "stages" in self.fields and self["stages"].data:
            unused = {"reviewers": None, "approvals": 1}
        elif "reviewers" in data and not data["reviewers"]:
            unused = {"approvals": 1}
        if "per" in self._sent and data.get("applies") != CEL and not reading.counts(data.get("when", "")):
            unused |= {"per": totals.REQUESTER, "window": totals.DEFAULT_WINDOW}
        for name, value in unused.items():
            self.errors.pop(name, None)
            data[name] = value

    def _build(self, data: dict[str, Any]) -> str:
        try:
            built = self.build_condition(data)
        except ValidationError as error:
            if not error.error_dict.keys() & self.errors.keys():
                self.add_error(None, error)
            return ""
        if built.agent and data.get("effect") == Rule.Effect.ALLOW:
            self.add_error("agent", NAME_ALLOWS_NOTHING)
            return ""
        return built.source


class SwitchForm(forms.Form):
    to = forms.ChoiceField(choices={"on": gettext_lazy("On"), "off": gettext_lazy("Off")})


def _per_argument(name: str) -> str:
    """Empty for a name that `per` cannot spell."""
    with suppress(ValueError):
        per = totals.read_per(f"args.{name}")
        if totals.Scope(per).path == [name]:
            return per
    return ""


def _spell_out(rule: Rule) -> str:
    if rule.when and not BuiltCondition.read(rule.when):
        return _("%(sentence)s Its condition is “%(when)s”.") % {"sentence": sentence(rule), "when": rule.when}
    return sentence(rule)
