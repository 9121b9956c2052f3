"""The fields of the rule editor that build a condition without CEL."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import time
from functools import cache
from typing import Any, cast
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import numbers
from chatapp.policy import paths
from chatapp.policy.editor.built import BuiltCondition, Check
from chatapp.policy.editor.checks import (
    DIALECT_NAMES,
    MOST_COUNTED,
    NAMES_TABLE,
    OFFERED_SQL_TESTS,
    SQL_TESTS,
    CountCheck,
    FolderCheck,
    SqlCheck,
    table_as_listed,
)
from chatapp.policy.editor.comparisons import NUMBER_TESTS, TESTS, TEXT_TESTS, Comparison
from chatapp.policy.editor.hours import MIDNIGHT, WEEK, Hours
from chatapp.policy.errors import Unclear
from chatapp.web.forms.fields import read_number

CEL = "cel"
_APPLIES = {
    "": gettext_lazy("To every call"),
    "comparison": gettext_lazy("When an argument…"),
    "sql": gettext_lazy("When the SQL in an argument…"),
    "folder": gettext_lazy("When the path in an argument…"),
    "count": gettext_lazy("When the number of calls…"),
    CEL: gettext_lazy("When a CEL condition holds"),
}
_ORIGINS = {
    "": gettext_lazy("Anywhere"),
    "chat": gettext_lazy("A chat"),
    "hand": gettext_lazy("A person, by hand"),
    "agent": gettext_lazy("An agent"),
    "no_agent": gettext_lazy("Anywhere but an agent"),
}
_TIMINGS = {
    "": gettext_lazy("Any time"),
    "inside": gettext_lazy("Within these days and hours"),
    "outside": gettext_lazy("Outside these days and hours"),
}
_PLACES = {"inside": gettext_lazy("is inside"), "outside": gettext_lazy("is outside")}
_CHOOSE = ("", gettext_lazy("Choose…"))
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_KIND_WORDS = {
    "string": gettext_lazy("text"),
    "number": gettext_lazy("a number"),
    "integer": gettext_lazy("a number"),
    "boolean": gettext_lazy("true or false"),
    "array": gettext_lazy("a list"),
    "object": gettext_lazy("an object"),
}
# The JSON types that each check works on. "" is an argument that has no single type.
_SCALARS = ("", "string", "number", "integer", "boolean")
_FITTING_KINDS = {"sql": ("", "string"), "folder": ("", "string", "array")}


class ConditionFields(forms.Form):
    """A field is read only when a choice makes use of it, so what the page hides can never be in the way."""

    kinds: dict[str, str]  # each argument of the tools that the rule covers, with its JSON type

    applies = forms.ChoiceField(label=gettext_lazy("Applies"), required=False, choices=_APPLIES)
    argument = forms.CharField(label=gettext_lazy("Argument"), required=False, strip=False, widget=forms.Select)

    test = forms.ChoiceField(label=gettext_lazy("Comparison"), required=False, choices=TESTS)
    value = forms.CharField(label=gettext_lazy("Value"), required=False, max_length=500)

    dialect = forms.ChoiceField(
        label=gettext_lazy("Database"), required=False, choices=[_CHOOSE, *DIALECT_NAMES.items()]
    )
    sql_test = forms.ChoiceField(
        label=gettext_lazy("The SQL"),
        required=False,
        help_text=gettext_lazy(
            "Of several statements, the most dangerous counts. Sayso cannot see what a view or a trigger does, "
            "so also give the server a database role with no more rights than it needs."
        ),
    )
    table = forms.CharField(label=gettext_lazy("Table"), required=False, max_length=200)

    place = forms.ChoiceField(label=gettext_lazy("The path"), required=False, choices=_PLACES)
    folder = forms.CharField(
        label=gettext_lazy("Folder"),
        required=False,
        max_length=500,
        widget=forms.TextInput(attrs={"spellcheck": "false", "autocapitalize": "none"}),
        help_text=gettext_lazy(
            "Such as /srv/public. A relative path, or a list that is only partly inside, matches a rule that asks or "
            "denies, and never one that allows. Sayso cannot see symbolic links, so also give the server a narrow root."
        ),
    )

    count_test = forms.ChoiceField(label=gettext_lazy("The number"), required=False, choices=NUMBER_TESTS)
    number = forms.CharField(
        label=gettext_lazy("Calls"),
        required=False,
        widget=forms.TextInput(attrs={"inputmode": "numeric"}),
        help_text=gettext_lazy("Of the same tool, this one included."),
    )

    any_case = forms.BooleanField(label=gettext_lazy("Ignore letter case"), required=False)
    if_given = forms.BooleanField(
        label=gettext_lazy("Only if the argument is given"),
        required=False,
        help_text=gettext_lazy("A call without it then does not match this rule."),
    )
    summed = forms.BooleanField(label=gettext_lazy("Add it up over recent calls"), required=False)

    origin = forms.ChoiceField(label=gettext_lazy("For calls from"), required=False, choices=_ORIGINS)
    agent = forms.CharField(
        label=gettext_lazy("Agent"),
        required=False,
        max_length=60,
        help_text=gettext_lazy("Its exact name, for a rule that asks or denies. Leave it empty for every agent."),
    )

    timing = forms.ChoiceField(label=gettext_lazy("Time"), required=False, choices=_TIMINGS)
    days = forms.TypedMultipleChoiceField(
        label=gettext_lazy("Days"),
        required=False,
        choices=WEEKDAYS_ABBR,
        coerce=int,
        initial=WEEK[:5],
        widget=forms.CheckboxSelectMultiple,
    )
    start = forms.CharField(
        label=gettext_lazy("From"), required=False, initial="09:00", widget=forms.TextInput(attrs={"type": "time"})
    )
    end = forms.CharField(
        label=gettext_lazy("Until"), required=False, initial="17:00", widget=forms.TextInput(attrs={"type": "time"})
    )
    zone = forms.CharField(
        label=gettext_lazy("Time zone"),
        required=False,
        initial=timezone.get_current_timezone_name,
        widget=forms.Select,
        help_text=gettext_lazy(
            "Hours that run past midnight belong to the day on which they start. For whole days, go from midnight "
            "until midnight."
        ),
    )

    def show_condition(self, source: str, may_use_cel: bool) -> None:
        """Fills the fields from what is stored, and gives each list its choices."""
        built = BuiltCondition.read(source)
        offered = list(OFFERED_SQL_TESTS)
        if built and isinstance(built.check, SqlCheck):
            offered.append(built.check.test)
        self._choice_field("sql_test").choices = {test: SQL_TESTS[test][1] for test in offered}
        if built and (self._reads_back(built) or not may_use_cel):
            self.initial.update(_as_typed(built))
        else:
            self.initial["applies"] = CEL
        # A former admin's rule can hold CEL. Without that choice, a browser would send "To every call".
        if not may_use_cel and self.initial["applies"] != CEL:
            self._choice_field("applies").choices = {name: words for name, words in _APPLIES.items() if name != CEL}

        fitting = _FITTING_KINDS.get(self["applies"].value(), _SCALARS)
        self.fields["argument"].widget.choices = [
            _CHOOSE,
            *self._with_chosen("argument", [name for name, kind in self.kinds.items() if kind in fitting]),
        ]
        self.fields["zone"].widget.choices = self._with_chosen("zone", _zones())

    def _choice_field(self, name: str) -> forms.ChoiceField:
        return cast(forms.ChoiceField, self.fields[name])

    def _with_chosen(self, field: str, names: list[str]) -> list[tuple[str, str]]:
        return [(name, name) for name in dict.fromkeys([*names, self[field].value()]) if name]

    def _reads_back(self, built: BuiltCondition) -> bool:
        """Whether saving the fields untouched gives the same condition."""
        typed = _as_typed(built)
        if any(isinstance(text, str) and not set(text).isdisjoint("\r\n") for text in typed.values()):
            return False  # A browser drops line ends from a field of one line.
        try:
            cleaned = {name: self.fields[name].clean(value) for name, value in typed.items()}
            return self.build_condition(cleaned).source == built.source
        except ValidationError:
            return False

    def build_condition(self, data: dict[str, Any]) -> BuiltCondition:
        """Raises ValidationError, which names the field."""
        origin = data.get("origin", "")
        agent = data.get("agent", "") if origin == "agent" else ""
        return BuiltCondition(origin, agent, self._build_check(data), _build_hours(data))

    def _build_check(self, data: dict[str, Any]) -> Check | None:
        applies = data.get("applies")
        if not applies:
            return None
        if applies == "count":
            return _build_count(data)
        name, if_given = _chosen(data, "argument"), data.get("if_given", False)
        if applies == "comparison":
            return self._build_comparison(data, name, if_given)
        if (kind := self.kinds.get(name, "")) not in _FITTING_KINDS[applies]:
            words = _("%(name)s is %(kind_words)s. Choose an argument that holds text.")
            raise ValidationError({"argument": words % {"name": name, "kind_words": _KIND_WORDS.get(kind, kind)}})
        if applies == "sql":
            return _build_sql(data, name, if_given)
        return FolderCheck(name, _read_folder(data.get("folder", "")), _chosen(data, "place") == "inside", if_given)

    def _build_comparison(self, data: dict[str, Any], name: str, if_given: bool) -> Comparison:
        test, summed = _chosen(data, "test"), data.get("summed", False)
        with _blaming("value"):
            value = self._read_value(name, test, data.get("value", ""))
        if summed and isinstance(value, str | bool):
            raise ValidationError({"summed": _("Only a number can be added up.")})
        return Comparison(name, test, value, summed, if_given, data.get("any_case", False) and isinstance(value, str))

    def _read_value(self, name: str, test: str, text: str) -> str | float | bool:
        kind = self.kinds.get(name) or ("number" if test in NUMBER_TESTS else "string")
        is_number = kind in ("number", "integer")
        if (test in NUMBER_TESTS and not is_number) or (test in TEXT_TESTS and kind != "string"):
            raise ValidationError(
                _("“%(tests)s” does not work on %(name)s, which is %(kind_words)s.")
                % {"tests": TESTS[test], "name": name, "kind_words": _KIND_WORDS.get(kind, kind)}
            )
        if kind == "boolean" and text.lower() not in _TRUTHS:
            raise ValidationError(_("Enter true or false."))
        if not text:
            raise ValidationError(_("Enter a value."))
        if is_number:
            return read_number(text)
        if kind == "boolean":
            return _TRUTHS[text.lower()]
        return text


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValidationError({field: error}) from None


def _chosen(data: dict[str, Any], field: str) -> str:
    if not data.get(field):
        raise ValidationError({field: _("Choose one.")})
    return str(data[field])


def _build_sql(data: dict[str, Any], name: str, if_given: bool) -> SqlCheck:
    dialect, test, table = _chosen(data, "dialect"), _chosen(data, "sql_test"), ""
    if test == NAMES_TABLE:
        typed = data.get("table", "").replace('"', "").replace("`", "")
        if not all(typed.split(".")) or not set(typed).isdisjoint(",;*"):
            raise ValidationError({"table": _("Enter the name of one table, such as orders or archive.orders.")})
        table = table_as_listed(typed, dialect)
    return SqlCheck(name, dialect, test, table, if_given)


def _read_folder(text: str) -> str:
    if not text:
        raise ValidationError({"folder": _("Enter a folder.")})
    try:
        paths.check_folder(text)
    except Unclear as why:
        raise ValidationError({"folder": _("This cannot be used: %(why)s.") % {"why": why}}) from None
    return text


def _build_count(data: dict[str, Any]) -> CountCheck:
    with _blaming("number"):
        number = read_number(data["number"]) if data.get("number") else -1
        if number % 1 or not 0 <= number <= MOST_COUNTED:
            raise ValidationError(_("Enter a whole number of calls, such as 10."))
    return CountCheck(_chosen(data, "count_test"), int(number))


def _build_hours(data: dict[str, Any]) -> Hours | None:
    if not data.get("timing"):
        return None
    days = tuple(sorted(set(data.get("days", ()))))
    start, end = _read_time(data, "start"), _read_time(data, "end")
    if not days:
        raise ValidationError({"days": _("Choose at least one day.")})
    if start == end != MIDNIGHT:
        raise ValidationError({"end": _("Give another time than the start.")})
    if start == end and days == WEEK:
        raise ValidationError({"days": _("That is the whole week. Choose fewer days, or some hours.")})
    return Hours(_chosen(data, "zone"), days, start, end, data["timing"] == "inside")


def _read_time(data: dict[str, Any], field: str) -> time:
    """A browser sends nothing for a time that is half typed, so an empty field is not taken for midnight."""
    text = data.get(field, "")
    if text == "24:00":
        return MIDNIGHT
    words = _("Enter a time, such as 09:00.")
    reader = forms.TimeField(input_formats=["%H:%M"], error_messages={"required": words, "invalid": words})
    with _blaming(field):
        return cast(time, reader.clean(text))


def _as_typed(built: BuiltCondition) -> dict[str, Any]:
    typed: dict[str, Any] = {"applies": "", "origin": built.origin, "agent": built.agent}
    if hours := built.hours:
        typed.update(timing=_side(hours.is_inside), days=list(hours.days), zone=hours.zone)
        typed.update(start=f"{hours.start:%H:%M}", end=f"{hours.end:%H:%M}")
    check = built.check
    if isinstance(check, CountCheck):
        typed.update(applies="count", count_test=check.test, number=str(check.number))
    elif check:
        typed.update(argument=check.field, if_given=check.if_given)
    if isinstance(check, Comparison):
        typed.update(applies="comparison", test=check.test, value=_spell(check.value))
        typed.update(summed=check.summed, any_case=check.any_case)
    elif isinstance(check, SqlCheck):
        typed.update(applies="sql", dialect=check.dialect, sql_test=check.test, table=check.table)
    elif isinstance(check, FolderCheck):
        typed.update(applies="folder", place=_side(check.is_inside), folder=check.folder)
    return typed


def _side(is_inside: bool) -> str:
    return "inside" if is_inside else "outside"


def _spell(value: str | float | bool) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else numbers.spell(value)


@cache
def _zones() -> list[str]:
    """Without Etc/GMT+1 and its like, whose signs are the opposite of what people expect."""
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))]
