"""Adding servers from a pasted text, after a preview."""

from collections.abc import Mapping
from dataclasses import dataclass

from django import forms
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal
from chatapp.servers import importing
from chatapp.servers.importing import Draft, Need, install
from chatapp.servers.importing.entries import LOCAL
from chatapp.servers.importing.install import Candidate, Choice
from chatapp.servers.models import url_keys
from chatapp.web.forms.secrets import secret_field
from chatapp.web.requests import Request, posted

PAGE = "servers/import.html"


class DraftForm(forms.Form):
    """The fields of one server in the preview."""

    include = forms.BooleanField(required=False)
    label = forms.CharField(
        label=gettext_lazy("Label"),
        required=False,
        widget=forms.TextInput(attrs={"maxlength": 40, "spellcheck": "false"}),
    )

    def __init__(self, draft: Draft, typed: Mapping[str, str]) -> None:
        # What was typed for one address must not follow the text to another.
        prefix = _key(draft.label, draft.url)
        self.was_shown = f"{prefix}-label" in typed
        super().__init__(typed if self.was_shown else None, prefix=prefix, use_required_attribute=False)
        self.needs = {_key(need.name): need for need in draft.needs}
        self.fields.update({key: _field_for(need) for key, need in self.needs.items()})

    @property
    def choice(self) -> Choice:
        data = self.cleaned_data if self.is_valid() else {}
        values = {need.name: data.get(key, "") for key, need in self.needs.items()}
        return Choice("-".join(data.get("label", "").split()), values)


class SharingForm(forms.Form):
    """Only an admin has its field, so what anyone else pastes is their own."""

    def __init__(self, request: Request) -> None:
        super().__init__(posted(request))
        self.groups: dict[str, Group] = {}
        if request.user.is_admin:
            self.groups = {str(group.pk): group for group in Group.objects.order_by("name")}
            choices = [("", _("Only me")), ("everyone", _("Everyone"))]
            choices += [(key, _("The group %(name)s") % {"name": group.name}) for key, group in self.groups.items()]
            self.fields["share"] = forms.ChoiceField(
                label=_("Who may use it"),
                choices=choices,
                required=False,
                help_text=_(
                    "Only a shared server can have reviewers, recipes and previews. Everyone who may use it calls it "
                    "with the credentials that you give here."
                ),
            )

    @property
    def is_shared(self) -> bool:
        return bool(self.cleaned_data.get("share"))

    @property
    def chosen_groups(self) -> list[Group] | None:
        if not self.is_shared:
            return None
        return [group for key, group in self.groups.items() if key == self.cleaned_data["share"]]


@dataclass
class Row:
    form: DraftForm
    candidate: Candidate

    @property
    def address(self) -> str:
        return reveal(url_keys.hide(self.candidate.draft.url, {}))

    @property
    def facts(self) -> list[str]:
        draft, facts = self.candidate.draft, []
        # Where only a secret was pasted, it stands in the place of a header's name, and the server is refused.
        if draft.headers and not self.candidate.refusal:
            facts.append(_("Sends %(headers)s") % {"headers": reveal(", ".join(draft.headers))})
        if draft.allowed_tools is not None:
            facts.append(
                _("Tools switched on: %(allowed_tools)s")
                % {"allowed_tools": reveal(", ".join(draft.allowed_tools)) or _("none")}
            )
        return facts

    @property
    def fields(self) -> list[forms.BoundField]:
        return [self.form[name] for name in ("label", *self.form.needs)]

    @property
    def is_included(self) -> bool:
        return bool(self.form["include"].value())

    def show_problems(self, *, with_missing: bool) -> None:
        if self.candidate.label_refusal:
            self.form.add_error("label", self.candidate.label_refusal)
        for key, need in self.form.needs.items():
            if with_missing and need.name in self.candidate.missing:
                self.form.add_error(key, _("Fill this in to add the server."))


def _plan_rows(drafts: list[Draft], typed: Mapping[str, str], user: User, *, shared: bool) -> list[Row]:
    shown = {draft.label: DraftForm(draft, typed) for draft in drafts}
    candidates = install.plan(drafts, {label: form.choice for label, form in shown.items()}, user, shared=shared)
    rows = [Row(form, candidate) for form, candidate in zip(shown.values(), candidates, strict=True)]
    for row in rows:
        row.form.initial = {"label": row.candidate.server.label, "include": len(rows) == 1 or not row.candidate.refusal}
    return rows


def _key(*parts: str) -> str:
    return "f" + salted_hmac("import", repr(parts)).hexdigest()[:10]


def _field_for(need: Need) -> forms.CharField:
    label, hint = reveal(need.name), reveal(need.description)
    if need.is_secret:
        field = secret_field(label, hint or _("Stored encrypted, and never shown again."))
    else:
        widget = forms.TextInput(attrs={"autocomplete": "off"})
        field = forms.CharField(label=label, required=False, widget=widget, help_text=hint)
    if not need.is_required:
        field.widget.attrs["placeholder"] = (not need.is_secret and need.default) or _("Optional")
    return field


def paste(request: Request) -> HttpResponse:
    """A POST adds what the person has seen in the preview. With `preview`, it only shows what the text holds."""
    text, is_preview = request.POST.get("text", ""), "preview" in request.POST
    sharing = SharingForm(request)
    if not sharing.is_valid() or (is_preview and not text.strip()):
        return render(request, PAGE, {"sharing": sharing})
    try:
        reading = importing.read(text)
    except Refused as error:
        return render(request, PAGE, {"sharing": sharing, "problem": str(error)})
    rows = _plan_rows(reading.drafts, request.POST, request.user, shared=sharing.is_shared)
    chosen = [row for row in rows if row.is_included or len(rows) == 1]
    wants_adding = not is_preview and all(row.form.was_shown for row in rows)
    if wants_adding and chosen and all(row.candidate.is_ready for row in chosen):
        install.add([row.candidate for row in chosen], request.user, sharing.chosen_groups)
        if all(row.candidate.is_ready for row in chosen):
            return redirect("server", chosen[0].candidate.server.pk) if len(chosen) == 1 else redirect("servers")
    for row in chosen:
        if row.form.was_shown:
            row.show_problems(with_missing=wants_adding)
    problem = _("Tick at least one server to add.") if wants_adding and rows and not chosen else ""
    has_program = any(entry.reason == str(LOCAL) for entry in reading.skipped)
    context = {"rows": rows, "skipped": reading.skipped, "problem": problem, "has_program": has_program}
    return render(request, PAGE, context | {"sharing": sharing})
