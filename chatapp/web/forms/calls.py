from django import forms


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    revision = forms.IntegerField()
    reason = forms.CharField(required=False)


class SettlementForm(forms.Form):
    ran = forms.ChoiceField(choices=[("yes", "It ran"), ("no", "It did not run")])
    reason = forms.CharField(required=False)
