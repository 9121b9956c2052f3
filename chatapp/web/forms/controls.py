from django import forms
from django.utils.translation import gettext_lazy

from chatapp.servers.models import Controls
from chatapp.web.forms.fields import NamesField
from chatapp.web.forms.freshness import FreshForm


class ControlsForm(FreshForm, forms.ModelForm[Controls]):
    personal_hosts = NamesField(
        label=gettext_lazy("Hosts that they may use"),
        help_text=gettext_lazy(
            "Such as mcp.example.com or *.example.com. Empty allows any. Rules follow a server's host and "
            "path, so another name for the same host would escape them."
        ),
    )
    sensitive_fields = NamesField(
        label=gettext_lazy("Sensitive fields"),
        help_text=gettext_lazy(
            "Arguments with these names are masked in notices, receipts and Activity's exports. * stands for any "
            "text. Cards and a chat's own export still show them."
        ),
    )

    class Meta:
        model = Controls
        fields = ["personal_servers", "personal_hosts", "sensitive_fields"]
