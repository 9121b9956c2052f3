from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin

from chatapp.providers import actions
from chatapp.providers.kinds import KINDS
from chatapp.providers.models import ChatModel, Provider
from chatapp.web.forms.secrets import SecretsForm, secret_input

_THREE_WAYS = forms.Select(choices=[("", "As usual for this kind"), (True, "Yes"), (False, "No")])


class ProviderForm(SecretsForm):
    secret_fields = ("api_key",)
    address_field = "base_url"

    api_key = forms.CharField(label="API key", required=False, widget=secret_input())
    models = forms.CharField(
        required=False, widget=forms.Textarea(attrs={"rows": 3}), help_text="One on each line, such as gpt-4.1."
    )

    class Meta:
        widgets = {"honours_approvals": _THREE_WAYS, "store": _THREE_WAYS}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["models"] = "\n".join(model.name for model in self.instance.chat_models.all())

    def address(self, values: Mapping[str, Any]) -> str:
        kind = KINDS.get(values.get("kind", ""))
        return super().address(values) or (kind.base_url if kind else "")

    def clean_models(self) -> list[str]:
        names: list[str] = self.cleaned_data["models"].replace(",", " ").replace(";", " ").split()
        if any(len(name) > 200 for name in names):
            raise forms.ValidationError("A model's name can have at most 200 characters.")
        return names


@admin.register(Provider)
class ProviderAdmin(admin.ModelAdmin[Provider]):
    form = ProviderForm
    fieldsets = [
        (None, {"fields": ["name", "kind", "base_url", "api_key", "forget", "models"]}),
        ("Details", {"fields": ["project", "honours_approvals", "store", "model_file"]}),
    ]
    list_display = ["name", "kind", "url"]

    def save_model(self, request: Any, provider: Provider, form: Any, change: bool) -> None:
        actions.save_provider(provider, request.user, form.cleaned_data["models"])

    def delete_model(self, request: Any, provider: Provider) -> None:
        actions.delete_provider(provider, request.user)


class ChatModelForm(forms.ModelForm[ChatModel]):
    def clean_name(self) -> str:
        # Django skips the constraint when the provider is read-only.
        name: str = self.cleaned_data["name"]
        if self.instance.pk and self.instance.provider.chat_models.filter(name=name).exclude(pk=self.instance.pk):
            raise forms.ValidationError("This provider has a model of that name already.")
        return name


@admin.register(ChatModel)
class ChatModelAdmin(admin.ModelAdmin[ChatModel]):
    form = ChatModelForm
    list_display = ["name", "provider", "is_default"]

    def get_readonly_fields(self, request: Any, model: ChatModel | None = None) -> list[str]:
        return ["provider"] if model else []  # its chats and approvals belong to that provider

    def save_model(self, request: Any, model: ChatModel, form: Any, change: bool) -> None:
        actions.save_model(model, request.user)

    def delete_model(self, request: Any, model: ChatModel) -> None:
        actions.delete_model(model, request.user)
