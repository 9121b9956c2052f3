from datetime import timedelta
from typing import Any, cast

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q

from chatapp.accounts.models import User
from chatapp.lib import durations
from chatapp.policy.models import Rule
from chatapp.servers.models import Server


class RuleForm(forms.ModelForm[Rule]):
    expires = forms.CharField(label="Expires after", help_text="How long a call may wait, such as 30 min or 24 h.")

    class Meta:
        model = Rule
        fields = ["name", "server", "tool", "effect", "reviewers", "approvals", "self_approval", "expires"]
        labels = {"approvals": "Approvals needed", "self_approval": "A reviewer may approve their own call"}
        help_texts = {"tool": "A tool's name. * stands for any text, so get_* covers every tool that starts with get_."}

    def __init__(self, admin: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["expires"] = durations.spell(self.instance.expires)
        server, reviewers = (cast("forms.ModelChoiceField[Any]", self.fields[name]) for name in ("server", "reviewers"))
        server.queryset = Server.objects.filter(Q(owner=None) | Q(owner=admin) | Q(pk=self.instance.server_id))
        server.empty_label, reviewers.empty_label = "Any server", "The requester"

    def clean_name(self) -> str:
        # `sayso apply` finds a rule in any case, and could otherwise change the wrong one.
        name: str = self.cleaned_data["name"]
        if Rule.objects.filter(name__iexact=name).exclude(pk=self.instance.pk).exists():
            raise ValidationError("A rule with this name already exists.")
        return name

    def clean_expires(self) -> timedelta:
        try:
            return durations.parse(self.cleaned_data["expires"])
        except ValueError as error:
            raise ValidationError(str(error)) from None
