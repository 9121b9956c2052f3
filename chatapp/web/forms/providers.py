import re
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, cast

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.errors import Conflict
from chatapp.providers import actions, discovery
from chatapp.providers.discovery import LONGEST_NAME
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import KINDS
from chatapp.providers.models import Provider
from chatapp.servers.models import bare_token
from chatapp.usage import actions as usage
from chatapp.web.forms.freshness import FreshForm
from chatapp.web.forms.secrets import secret_field

MOST_TYPED = 1000


class ModelNamesField(forms.CharField):
    known: Collection[str] = ()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea(attrs={"rows": 2, "spellcheck": "false"}), **kwargs)

    def clean(self, value: Any) -> list[str]:
        typed = discovery.read_names(super().clean(value), self.known)
        added = [name for name in typed if name not in self.known]
        if len(added) > MOST_TYPED or any(len(name) > LONGEST_NAME for name in added):
            raise ValidationError(
                ngettext(
                    "Give at most %(most_typed)s names, of at most %(longest_name)s character each.",
                    "Give at most %(most_typed)s names, of at most %(longest_name)s characters each.",
                    LONGEST_NAME,
                )
                % {"most_typed": f"{MOST_TYPED:,}", "longest_name": LONGEST_NAME}
            )
        return typed


class _Ticks(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return True  # the choices are known only once the provider has answered


class _ModelsForm(forms.Form):
    """Validating one asks the provider, so no transaction may be open."""

    ticked = _Ticks(label=gettext_lazy("Models to offer"), required=False, widget=forms.CheckboxSelectMultiple)
    typed = ModelNamesField(
        label=gettext_lazy("Models by name"),
        help_text=gettext_lazy("For models that the provider does not list: one on each line, as it spells them."),
    )

    provider: Provider
    models: list[str]
    trials: Sequence[discovery.Trial] = ()

    def show(self, names: list[str]) -> None:
        cast(forms.ChoiceField, self.fields["ticked"]).choices = [(name, name) for name in dict.fromkeys(names)]

    def try_models(self, ticked: list[str], typed: list[str]) -> None:
        """A typed name may be misspelt. Of the listed ones, one shows that the key and the Responses API work."""
        if problems := self.problems_with(typed or ticked[:1]):
            raise ValidationError(problems)

    def problems_with(self, chosen: list[str]) -> list[str]:
        self.trials = trials = discovery.try_models(self.provider, chosen)
        return discovery.problems_in(self.provider, trials)

    def charge_trials(self, user: User) -> None:
        for trial in self.trials:
            if trial.usage is not None:
                usage.charge_trial(user, self.provider, trial.name, trial.usage)


class _KindSelect(forms.Select):
    """static/css/providers.css shows the fields that the chosen option asks for."""

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"] |= {"data-asks": " ".join(_asked(value)), "data-hint": KINDS[value].hint}
        return option


def _asked(kind: str) -> list[str]:
    return [] if Provider(kind=kind).is_builtin else [*KINDS[kind].needs, "api_key", "base_url", "typed"]


class ConnectForm(_ModelsForm):
    """Sent once to test the connection and see the models, and again with a choice. Only then is anything saved."""

    kind = forms.ChoiceField(
        label=gettext_lazy("Provider"), choices=[(key, kind.title) for key, kind in KINDS.items()], widget=_KindSelect
    )
    region = forms.CharField(
        label=gettext_lazy("Region"), required=False, help_text=gettext_lazy("Such as us-chicago-1.")
    )
    project = forms.CharField(
        label=gettext_lazy("Project OCID"),
        required=False,
        help_text=gettext_lazy("It starts with ocid1.generativeaiproject."),
    )
    resource = forms.CharField(
        label=gettext_lazy("Resource name"), required=False, help_text=gettext_lazy("Or paste the resource's endpoint.")
    )
    api_key = secret_field(gettext_lazy("API key"), gettext_lazy("Stored encrypted."))
    base_url = forms.CharField(
        label=gettext_lazy("Base URL"),
        required=False,
        help_text=gettext_lazy("Leave it empty if the provider has a usual address."),
    )
    saw_models = forms.BooleanField(required=False, widget=forms.HiddenInput)

    field_order = ["kind", "region", "project", "resource", "api_key", "base_url", "ticked", "typed"]
    listed: list[str]
    is_complete = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.listed = []
        self.show(self["ticked"].value() or [])  # so that they outlast a failure

    def clean_api_key(self) -> str:
        return bare_token(self.cleaned_data["api_key"])

    def clean_resource(self) -> str:
        return re.sub(
            r"(?i)\A(?:https://)?([\w-]+)\.[\w.]+\.azure\.com(?:/.*)?\Z", r"\1", self.cleaned_data["resource"]
        )

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        asked = {name: data[name] for name in _asked(data["kind"]) if name != "typed"}
        self.provider, self.models = Provider(name=_free_name(data["kind"]), kind=data["kind"], **asked), []
        self.provider.full_clean(validate_constraints=False)
        if self.provider.is_builtin:
            self.is_complete = True
            return

        self._list(data)
        ticked = [name for name in self.listed if name in data["ticked"]]
        self.models = list(dict.fromkeys([*ticked, *data["typed"]]))
        if self.models:
            self.try_models(ticked, data["typed"])
            self.is_complete = True
        elif not self.provider.defaults.lists_models:
            raise ValidationError({"typed": _("Name at least one model.")})
        elif not self.listed:
            raise ValidationError(_("The provider answered, but lists no models. Install one there, or type its name."))
        elif data["saw_models"]:
            raise ValidationError({"ticked": _("Choose at least one model.")})
        else:
            suggested = discovery.suggest(self.provider, self.listed)
            self.data = {**dict(self.data.items()), "ticked": suggested, "saw_models": True}
            self.show([*suggested, *self.listed])

    def _list(self, data: dict[str, Any]) -> None:
        try:
            self.listed = discovery.list_models(self.provider)
        except ModelError as error:
            if data["ticked"] or not data["typed"]:  # a server without a list can still be tried by name
                raise ValidationError(discovery.in_words(self.provider, error)) from None
        self.show([*(name for name in self.listed if name in data["ticked"]), *self.listed])


def _free_name(kind: str) -> str:
    taken = {name.lower() for name in Provider.objects.values_list("name", flat=True)}
    names = (kind if number == 1 else f"{kind}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


class ChooseModelsForm(FreshForm, _ModelsForm):
    """For a provider that is saved. Making the form tests the connection."""

    def __init__(self, data: Any, provider: Provider) -> None:
        self._offered = [model.name for model in provider.chat_models.order_by("id")]
        super().__init__(data, initial={"ticked": self._offered})
        self.provider, self.listed, self.problems = provider, list[str](), list[str]()
        try:
            self.listed = discovery.list_models(provider)
        except ModelError as error:
            self.problems = [discovery.in_words(provider, error)]
        self.is_tested = provider.defaults.lists_models
        if not self.listed and self._offered and not self.is_bound:
            self.problems, self.is_tested = self.problems_with(self._offered[:1]), True
        self.show([*self._offered, *self["ticked"].value(), *self.listed])
        cast(ModelNamesField, self.fields["typed"]).known = {*self._offered, *self.listed}

    def clean(self) -> None:
        if self.errors:
            return
        ticked, typed = self.cleaned_data["ticked"], self.cleaned_data["typed"]
        self.models = list(dict.fromkeys([*ticked, *typed]))
        if not self.models:
            raise ValidationError(_("Choose at least one model. To offer none, delete the provider in the admin."))
        self.try_models(*([name for name in names if name not in self._offered] for names in (ticked, typed)))

    @locks.policy()
    def save(self, actor: User) -> None:
        # The provider may have taken minutes to answer since the form was compared with what is stored.
        if set(self.provider.chat_models.values_list("name", flat=True)) != set(self._offered):
            raise Conflict(_("The models were changed meanwhile, so nothing was saved. Reload the page."))
        actions.offer_models(self.provider, self.models, actor)
