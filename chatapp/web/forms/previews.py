"""The editor of one preview. It has a field for each argument of the tool that reads."""

import json
from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.lib.digest import digest
from chatapp.lib.text import clip, one_line_end, reveal
from chatapp.policy import preview_checks
from chatapp.policy.preview_checks import argument_key, passing_on
from chatapp.servers.models import DeclaredPreview, Server, Tool
from chatapp.web.forms.arguments import MOST_FIELDS
from chatapp.web.forms.fields import marked


class _SourceField(forms.CharField):
    """CEL, which the `apply` file may have spread over several lines."""

    def __init__(self, **kwargs: Any) -> None:
        attrs = {"rows": 1, "class": "mono", "spellcheck": "false", "autocapitalize": "off"}
        super().__init__(required=False, widget=forms.Textarea(attrs=attrs), **kwargs)

    def clean(self, value: Any) -> str:
        return one_line_end(super().clean(value))


class PreviewPicker(forms.Form):
    """The two tools. It is never bound. A stored preview keeps its tools, even if the server no longer lists them."""

    of = forms.ChoiceField(label=gettext_lazy("When a call of this tool waits"))
    tool = forms.ChoiceField(label=gettext_lazy("Show its reviewers the answer of"))

    def __init__(self, server: Server, opened: str, typed: QueryDict | None) -> None:
        super().__init__()
        asked = typed or QueryDict()
        self.server = server
        self.tools = {tool.name: tool for tool in server.listed_tools}
        self.stored = None if "of" in asked else server.preview_of(opened)
        self.previewed_name = opened
        readers = list(self.tools)
        if self.stored:
            del self.fields["of"]
            readers = list(dict.fromkeys([*readers, self.stored.tool]))
        else:
            self.previewed_name = _if_among(list(self.tools), asked.get("of", opened))
            taken = server.previews.keys() - {self.previewed_name}
            self._offer("of", [name for name in self.tools if name not in taken], self.previewed_name)
        self.reader_name = _if_among(readers, asked.get("tool", self.stored.tool if self.stored else ""))
        self._offer("tool", readers, self.reader_name)

    def _offer(self, field: str, names: list[str], chosen: str) -> None:
        choices = {"": _("Choose a tool")} | {name: reveal(name) for name in names}
        self.fields[field].widget.choices = list(choices.items())
        self.initial[field] = chosen

    @property
    def previewed(self) -> Tool | None:
        return self.tools.get(self.previewed_name)

    @property
    def call_arguments(self) -> list[str]:
        names = list(schemas.properties(self.previewed.input_schema)) if self.previewed else []
        return [reveal(passing_on(name)) for name in names[: preview_checks.MOST_ARGUMENTS]]

    @property
    def shown(self) -> str:
        """Names the pair of tools whose fields a page has."""
        return digest(self.previewed_name, self.reader_name)[:16]


def _if_among(names: list[str], asked: str) -> str:
    return asked if asked in names else ""


class PreviewForm(forms.Form):
    """If the page's fields were those of other tools, it is not bound, and keeps what was typed into them."""

    shown = forms.CharField(widget=forms.HiddenInput)
    suggested = forms.CharField(widget=forms.HiddenInput, required=False)  # to tell what was typed from what was not
    seen = forms.CharField(widget=forms.HiddenInput, required=False)  # what was stored when the page was opened
    diff = _SourceField(
        label=gettext_lazy("Compare the answer with (optional)"),
        help_text=gettext_lazy("The text that the call would put in its place, such as args.content. It shows a diff."),
    )
    recheck = forms.BooleanField(
        label=gettext_lazy("Read again just before the call is sent"),
        required=False,
        help_text=gettext_lazy("If the answer has changed, the call loses its approvals and waits again."),
    )

    def __init__(self, picker: PreviewPicker, typed: QueryDict | None) -> None:
        self.picker = picker
        self.has_changed_tools = typed is not None and typed.get("shown") != picker.shown
        super().__init__(None if self.has_changed_tools or typed is None else typed.copy())
        stored = picker.stored or DeclaredPreview("")
        self._names = self._add_arguments(stored)
        suggested = self._suggest(stored)
        self.initial = suggested | {
            "shown": picker.shown,
            "suggested": json.dumps(suggested),
            "seen": _mark(picker.stored),
            "diff": stored.diff,
            "recheck": stored.recheck,
        }
        if typed and self.has_changed_tools:
            self._keep(typed)

    def _add_arguments(self, stored: DeclaredPreview) -> list[str]:
        reader = self.picker.tools.get(self.picker.reader_name)
        schema = reader.input_schema if reader else {}
        described = schemas.properties(schema)
        needed = [name for name in schemas.required(schema) if isinstance(name, str)]
        kept = stored.arguments if stored.tool == self.picker.reader_name else {}
        names = list(dict.fromkeys([*[*needed, *described][:MOST_FIELDS], *kept]))
        for name in names:
            description = described.get(name, {}).get("description")
            self.fields[argument_key(name)] = _SourceField(
                label=marked(reveal(name), name in needed),
                help_text=reveal(clip(description, 300)) if isinstance(description, str) else "",
            )
        return names

    def _suggest(self, stored: DeclaredPreview) -> dict[str, str]:
        if stored.tool and stored.tool == self.picker.reader_name:
            return {argument_key(name): source for name, source in stored.arguments.items()}
        schema = self.picker.previewed.input_schema if self.picker.previewed else {}
        given, needed = schemas.properties(schema), schemas.required(schema)
        return {
            argument_key(name): passing_on(name, is_optional=name not in needed)
            for name in self._names
            if name in given
        }

    def _keep(self, typed: QueryDict) -> None:
        try:
            suggested = dict(json.loads(typed.get("suggested", "")))
        except (ValueError, TypeError, RecursionError):
            suggested = {}
        for key in map(argument_key, self._names):
            if typed.get(key) and typed[key] != suggested.get(key):
                self.initial[key] = typed[key]
        if "shown" in typed:
            self.initial.update({"seen": typed.get("seen"), "diff": typed.get("diff"), "recheck": "recheck" in typed})

    @property
    def argument_fields(self) -> list[forms.BoundField]:
        return [self[argument_key(name)] for name in self._names]

    @property
    def declared(self) -> DeclaredPreview:
        """What the fields say now."""
        values = self.cleaned_data if self.is_bound else self.initial
        arguments = {name: values[argument_key(name)] for name in self._names if values.get(argument_key(name))}
        return DeclaredPreview(
            self.picker.reader_name, arguments, values.get("diff") or "", bool(values.get("recheck"))
        )

    @property
    def cautions(self) -> list[str]:
        return preview_checks.cautions(self.picker.previewed_name, self.declared, self.picker.tools.values())

    def clean(self) -> None:
        if not self.picker.previewed_name or not self.picker.reader_name:
            raise ValidationError(_("Choose both tools."))

    def check_is_fresh(self) -> None:
        """Raises ValidationError, once, if someone else has changed this preview since the page was opened."""
        stored = self.picker.server.preview_of(self.picker.previewed_name)
        if self.cleaned_data["seen"] in ("", _mark(stored)):
            return
        self.data["seen"] = _mark(stored)  # type: ignore[index]
        if not stored:
            raise ValidationError(_("This preview was deleted after you opened the page. Save again to bring it back."))
        words = _("This was changed after you opened the page, to %(stored)s. Saving again replaces that.")
        raise ValidationError(words % {"stored": json.dumps(stored.as_stored(), ensure_ascii=False)})

    def passes(self, action: Callable[[], object]) -> bool:
        """Run the action if the form is valid. What the action refuses goes on the field that it names."""
        if not self.is_valid():
            return False
        try:
            action()
        except ValidationError as error:
            for key, problems in error.update_error_dict({}).items():
                self.add_error(key if key in self.fields else None, problems)
        return not self.errors


def _mark(stored: DeclaredPreview | None) -> str:
    return digest(stored and stored.as_stored())[:16]
