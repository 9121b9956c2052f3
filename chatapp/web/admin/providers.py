from collections.abc import Mapping
from decimal import Decimal
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import numbers
from chatapp.providers import actions, windows
from chatapp.providers.kinds import ABILITIES, KINDS
from chatapp.providers.models import PRICES, ChatModel, Provider
from chatapp.usage import prices
from chatapp.web.admin.base import PlainAdmin
from chatapp.web.forms.fields import FigureField
from chatapp.web.forms.providers import ModelNamesField
from chatapp.web.forms.secrets import SecretsForm, secret_field


class ProviderForm(SecretsForm):
    secret_fields = ("api_key",)
    address_field = "base_url"

    api_key = secret_field(gettext_lazy("API key"))
    models = ModelNamesField(
        label=gettext_lazy("Models"),
        help_text=gettext_lazy("One on each line. After adding a provider you can also choose from its list."),
    )
    resume_hosting = forms.BooleanField(label=gettext_lazy("Give it hosted servers again"), required=False)
    forget_lessons = forms.BooleanField(label=gettext_lazy("Forget this, and find it out again"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._offered: dict[str, ChatModel] = {}
        if self.instance.pk:
            self._offered = {model.name: model for model in self.instance.chat_models.order_by("id")}
        self.initial["models"] = "\n".join(self._offered)
        cast(ModelNamesField, self.fields["models"]).known = self._offered
        for ability in ABILITIES:
            words = _("As usual for its kind")
            if self.instance.pk:
                usual = _("Yes") if ability in self.instance.defaults.can else _("No")
                words = _("%(usual)s, as usual for its kind") % {"usual": usual}
            self.fields[ability].widget = forms.Select(choices=[("", words), (True, _("Yes")), (False, _("No"))])

    def clean_models(self) -> list[str]:
        """A slip in a name would delete its model, and add another that is open to everyone."""
        if "models" not in self.data or self.instance.is_builtin:
            return list(self._offered)
        names: list[str] = self.cleaned_data["models"]
        words = _("“%(name)s” has groups or prices, which would be lost. Rename or delete it under Models.")
        dropped = [model for name, model in self._offered.items() if name not in names]
        if problems := [words % {"name": model.name} for model in dropped if model.has_terms]:
            raise forms.ValidationError(problems)
        return names

    def address(self, values: Mapping[str, Any]) -> str:
        given = {name: values.get(name) or "" for name in ("kind", "base_url", "region", "resource")}
        return Provider(**given).url if given["kind"] in KINDS else ""


def _describe_lessons(provider: Provider) -> list[str]:
    lines = []
    for lesson in provider.current_lessons:
        if lesson["value"]:
            line = f"{lesson['model'] or _('All models')}: {lesson['subject']}"
            has_figure = lesson["subject"] in (windows.PROGRAM, windows.WINDOW)
            lines.append(f"{line} {lesson['value']}" if has_figure else line)
    return sorted(lines)


@admin.register(Provider)
class ProviderAdmin(PlainAdmin[Provider]):
    delete_action = staticmethod(actions.delete_provider)
    form = ProviderForm
    list_display = ["name", "kind", "url", "hosted_servers", "connection"]
    readonly_fields = ["connection", "found_out"]

    def get_fieldsets(self, request: Any, provider: Provider | None = None) -> Any:
        main = ["name", "kind", "base_url", "api_key", "forget", "models", *(["connection"] if provider else [])]
        fieldsets: list[Any] = [
            (None, {"fields": main}),
            (_("For some kinds"), {"fields": ["region", "project", "resource", "model_file"]}),
            (_("What it can do"), {"fields": list(ABILITIES)}),
        ]
        if provider and _describe_lessons(provider):
            words = _("Each of these is kept for a week, or until the kind, address or key changes.")
            fieldsets.append((_("From its answers"), {"fields": ["found_out", "forget_lessons"], "description": words}))
        if provider and provider.ran_unasked_at:
            words = _("Since %(ran_unasked_at)s UTC its servers go direct, whatever is set below.")
            about = words % {"ran_unasked_at": f"{provider.ran_unasked_at:%Y-%m-%d at %H:%M}"}
            title = _("It ran a tool without approval")
            fieldsets.insert(0, (title, {"fields": ["resume_hosting"], "description": about}))
        return fieldsets

    def hosted_servers(self, provider: Provider) -> str:
        if provider.ran_unasked_at:
            return _("Stopped: it ran a tool without approval")
        return _("Yes") if provider.may_host else _("No")

    def connection(self, provider: Provider) -> str:
        if provider.is_builtin:
            return str(provider.status.get("stage", "")).capitalize()
        return format_html(
            '<a href="{}">{}</a>', reverse("choose_models", args=[provider.pk]), _("Test it and choose models")
        )

    @admin.display(description=gettext_lazy("Found out"))
    def found_out(self, provider: Provider) -> str:
        return format_html_join("", "<div>{}</div>", [(line,) for line in _describe_lessons(provider)])

    def save_model(self, request: Any, provider: Provider, form: Any, change: bool) -> None:
        actions.save_provider(provider, request.user, form.cleaned_data["models"])
        if form.cleaned_data["forget_lessons"]:
            actions.forget_lessons(provider, request.user)
        if form.cleaned_data["resume_hosting"] and provider.ran_unasked_at:
            actions.resume_hosting(provider, request.user)

    def response_add(self, request: Any, provider: Provider, post_url_continue: str | None = None) -> HttpResponse:
        if provider.is_builtin or "_popup" in request.POST:
            return super().response_add(request, provider)
        # The test has a request of its own: the admin's transaction holds the write lock.
        return redirect("choose_models", provider.pk)

    def consequences(self, provider: Provider) -> list[str]:
        return [_("Its models are deleted too. Their chats stay, and can go on with another model.")]


class ChatModelForm(forms.ModelForm[ChatModel]):
    context_window = FigureField(
        numbers.parse_tokens, label=gettext_lazy("Context window"), help_text=gettext_lazy("In tokens, such as 128k.")
    )
    input_price = FigureField(numbers.parse_price, label=gettext_lazy("Input"))
    cached_input_price = FigureField(numbers.parse_price, label=gettext_lazy("Cached input"))
    cache_write_price = FigureField(numbers.parse_price, label=gettext_lazy("Cache write"))
    output_price = FigureField(numbers.parse_price, label=gettext_lazy("Output"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in PRICES:
            if (price := self.initial.get(name)) is not None:
                self.initial[name] = f"{Decimal(price).normalize():f}"

    def clean_name(self) -> str:
        # Django skips the constraint when the provider is read-only.
        name: str = self.cleaned_data["name"]
        if self.instance.pk and self.instance.provider.chat_models.filter(name=name).exclude(pk=self.instance.pk):
            raise forms.ValidationError(_("This provider has a model of that name already."))
        return name


@admin.register(ChatModel)
class ChatModelAdmin(PlainAdmin[ChatModel]):
    delete_action = staticmethod(actions.delete_model)
    form = ChatModelForm
    fieldsets = [
        (None, {"fields": ["provider", "name", "is_default", "context_window", "groups"]}),
        (
            gettext_lazy("Prices"),
            {
                "fields": ["prices_in_use", *PRICES],
                "description": gettext_lazy(
                    "For a million tokens. Left empty, a local model is free, and a well-known one has its published "
                    "prices if Sayso counts in US dollars."
                ),
            },
        ),
    ]
    list_display = ["name", "provider", "is_default", "offered_to", "prices_in_use", "context_window"]

    def get_queryset(self, request: Any) -> QuerySet[ChatModel]:
        return super().get_queryset(request).select_related("provider").prefetch_related("groups")

    def offered_to(self, model: ChatModel) -> str:
        return ", ".join(map(str, model.groups.all())) or _("Everyone")

    @admin.display(description=gettext_lazy("Prices in use"))
    def prices_in_use(self, model: ChatModel) -> str:
        if not model.pk:
            return _("Shown once it is saved")
        if not prices.is_priced(model):
            return _("None: people with a budget cannot use it")
        if prices.is_free(model):
            return _("Free")
        usual = prices.prices_of(model).usual
        return _("%(input)s for input, %(output)s for output") % {
            "input": prices.money(usual["input_price"]),
            "output": prices.money(usual["output_price"]),
        }

    def get_readonly_fields(self, request: Any, model: ChatModel | None = None) -> list[str]:
        if model:
            return ["prices_in_use", "provider"]  # its chats and approvals belong to that provider
        return ["prices_in_use"]

    def save_model(self, request: Any, model: ChatModel, form: Any, change: bool) -> None:
        actions.save_model(model, request.user, form.cleaned_data["groups"])

    def consequences(self, model: ChatModel) -> list[str]:
        return [_("Its chats stay, and can go on with another model.")]
