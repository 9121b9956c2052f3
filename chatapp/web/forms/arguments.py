"""A form made from a tool's schema."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.lib.schemas import Schema
from chatapp.lib.text import one_line_end
from chatapp.web.forms.argument_fields import ABSENT, Argument, read_json

MOST_FIELDS = 200
DEEPEST_FIELD = 3
_MORE_NAMES = ("anyOf", "oneOf", "allOf", "$ref", "if", "dependentSchemas", "patternProperties", "propertyNames")


class SchemaForm(forms.Form):
    """A field that is left as it was keeps its exact value, whatever a browser does to line ends or numbers."""

    is_new = False

    def __init__(self, schema: Schema, current: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._root, self._current = schema, current
        self._arguments = self._arguments_of(schema, current, ())
        if self.is_new:
            self._unfold_objects()
        leaves = [leaf for argument in self._arguments for leaf in argument.leaves]
        for leaf in leaves:
            self.fields[leaf.key] = leaf.form_field()
        self.order_fields([leaf.key for leaf in leaves])

    def _arguments_of(self, schema: Schema, current: dict[str, Any], path: tuple[str, ...]) -> list[Argument]:
        described = schemas.properties(schema, self._root)
        needed = [name for name in schemas.required(schema) if isinstance(name, str)]
        names = list(dict.fromkeys([*current, *needed, *described]))
        shown = set(names[:MOST_FIELDS])
        return [
            Argument(
                (*path, name),
                described.get(name, {}),
                self._root,
                name in needed,
                current.get(name, ABSENT),
                self.is_new,
            )
            for name in dict.fromkeys([*described, *names])
            if name in shown
        ]

    def _unfold_objects(self) -> None:
        """Gives an object a field for each of its names, the outer objects first, while there is room."""
        waiting, room = list(self._arguments), MOST_FIELDS - len(self._arguments)
        while waiting:
            argument = waiting.pop(0)
            if not _can_unfold(argument) or len(argument.schema["properties"]) > room:
                continue
            is_optional = argument.is_in_optional or not argument.is_required
            # A default in a field would make it seem that the object is sent.
            defaults = {} if is_optional else schemas.defaults(argument.schema, self._root)
            argument.members = self._arguments_of(argument.schema, defaults, argument.path)
            for member in argument.members:
                member.is_in_optional = is_optional
            waiting += argument.members
            room -= len(argument.members)

    def clean(self) -> dict[str, Any]:
        data = super().clean() or {}
        return {**data, "arguments": self._read_all(self._arguments, self._current)}

    def _read_all(self, arguments: list[Argument], current: dict[str, Any]) -> dict[str, Any]:
        values = current | {argument.path[-1]: self._read(argument) for argument in arguments}
        return {name: value for name, value in values.items() if value is not ABSENT}

    def _read(self, argument: Argument) -> Any:
        is_missing = argument.is_required and argument.value is ABSENT
        if not is_missing and not any(map(self._is_changed, argument.leaves)):
            return argument.value
        if argument.members:
            return self._read_all(argument.members, {})
        if argument.key not in self.errors:
            try:
                return argument.read(self._typed(argument))
            except ValidationError as error:
                self.add_error(argument.key, error)
        return ABSENT

    def _typed(self, argument: Argument) -> str:
        return one_line_end(self.data.get(self.add_prefix(argument.key), ""))

    def _is_changed(self, argument: Argument) -> bool:
        return self.add_prefix(argument.key) in self.data and self._typed(argument) != argument.text


class ArgumentsForm(SchemaForm):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label=gettext_lazy("Note"), required=False, help_text=gettext_lazy("For the other reviewers and the record.")
    )


class RunForm(SchemaForm):
    """For a new call. What has no field of its own goes in a box for JSON."""

    is_new = True

    def __init__(self, schema: Schema, *args: Any) -> None:
        super().__init__(schema, schemas.defaults(schema), *args)
        if _takes_more(schema):
            self.fields["more"] = forms.CharField(
                label=_("Other arguments (optional)") if self._arguments else _("Arguments (optional)"),
                required=False,
                widget=forms.Textarea(attrs={"rows": 4, "class": "mono", "placeholder": '{"name": "value"}'}),
                help_text=_("As one JSON object."),
            )

    def clean_more(self) -> dict[str, Any]:
        more = read_json(self.cleaned_data["more"])
        if not isinstance(more, dict):
            raise ValidationError(_("This is not a JSON object. Put names and their values between { and }."))
        if twice := [argument.path[0] for argument in self._arguments if argument.path[0] in more]:
            raise ValidationError(_("“%(twice)s” has a field of its own above.") % {"twice": twice[0]})
        return more

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        return {**data, "arguments": data["arguments"] | data.get("more", {})}


def _can_unfold(argument: Argument) -> bool:
    """An object that takes names of its own choosing keeps its box for JSON, and so does one with a default."""
    schema = argument.schema
    if argument.kind != "json" or argument.value is not ABSENT or len(argument.path) >= DEEPEST_FIELD:
        return False
    return isinstance(schema.get("properties"), dict) and bool(schema["properties"]) and not _takes_more(schema)


def _takes_more(schema: Schema) -> bool:
    is_open = any(map(schema.get, _MORE_NAMES))
    others = schema.get("additionalProperties", schema.get("unevaluatedProperties", "properties" not in schema))
    return is_open or others is not False or len(schema.get("properties") or ()) > MOST_FIELDS
