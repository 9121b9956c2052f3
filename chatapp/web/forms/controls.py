from django import forms

from chatapp.servers.models import Controls
from chatapp.web.forms.fields import NamesField


class ControlsForm(forms.ModelForm[Controls]):
    personal_hosts = NamesField(
        label="Hosts that they may use",
        help_text="Such as mcp.example.com or *.example.com. Empty allows any. Rules follow a server's host and path, "
        "so another name for the same host would escape them.",
    )
    sensitive_fields = NamesField(
        help_text="Arguments with these names are masked in notices and exports. * stands for any text. Reviewers "
        "still see them on the card."
    )

    class Meta:
        model = Controls
        fields = ["personal_servers", "personal_hosts", "sensitive_fields"]
