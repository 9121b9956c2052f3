from django import forms
from django.utils.translation import gettext_lazy

from chatapp.web.forms.accounts import TokenForm


class ConsentForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=60,
        help_text=gettext_lazy("Reviewers see it on each of this agent's calls."),
    )


class AgentForm(ConsentForm):
    life = TokenForm.base_fields["life"]
