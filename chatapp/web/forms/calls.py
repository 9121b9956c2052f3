from django import forms

from chatapp.calls.models import Grant


class RevisionForm(forms.Form):
    revision = forms.IntegerField()


class DecisionForm(RevisionForm):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    grant = forms.ChoiceField(choices=Grant.Scope, required=False)
    reason = forms.CharField(required=False)


class SettlementForm(forms.Form):
    ran = forms.ChoiceField(choices=[("yes", "It ran"), ("no", "It did not run")])
    reason = forms.CharField(required=False)
