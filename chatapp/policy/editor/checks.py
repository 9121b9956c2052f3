"""What the editor offers besides a comparison: checks of SQL, of a path, and of the number of calls.

Each `read` gives None for anything but what `source` would write. It raises ValueError for a text that is not JSON.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.policy import sql
from chatapp.policy.editor import spelling
from chatapp.policy.editor.comparisons import NUMBER_TESTS
from chatapp.policy.editor.spelling import STEP, TEXT, literal
from chatapp.policy.errors import Unclear

MOST_COUNTED = 999_999_999
NAMES_TABLE = "table"
# Each test of SQL, with what follows `sql(…).` in its source, and its words.
SQL_TESTS = {
    "read": ('kind == "read"', gettext_lazy("only reads")),
    "not_read": ('kind != "read"', gettext_lazy("may do more than read")),
    "up_to_write": ('kind in ["read", "write"]', gettext_lazy("only reads or changes rows")),
    "past_write": ('kind in ["schema", "other"]', gettext_lazy("changes the schema or is not understood")),
    "other": ('kind == "other"', gettext_lazy("is not understood")),
    "all_rows": ("all_rows", gettext_lazy("changes every row of a table")),
    NAMES_TABLE: ("tables", gettext_lazy("names the table")),
    "write": ('kind == "write"', gettext_lazy("changes rows and does nothing worse")),
    "not_write": ('kind != "write"', gettext_lazy("only reads, or does worse than change rows")),
    "schema": ('kind == "schema"', gettext_lazy("changes the schema and is understood")),
    "not_schema": ('kind != "schema"', gettext_lazy("leaves the schema alone or is not understood")),
    "not_other": ('kind != "other"', gettext_lazy("is understood")),
}
# The kind is that of the most dangerous statement. No added statement gets SQL past a rule that allows up to some
# kind, or past one that asks or denies from some kind on.
SQL_TESTS_TO_ALLOW = ("read", "up_to_write")
SQL_TESTS_TO_RESTRICT = ("not_read", "past_write", "other", "all_rows", NAMES_TABLE)
OFFERED_SQL_TESTS = (*SQL_TESTS_TO_ALLOW, *SQL_TESTS_TO_RESTRICT)
DIALECT_NAMES = {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}

_SQL = re.compile(rf'(?:(?P<table>{TEXT}) in )?sql\(args{STEP}, "(?P<dialect>{"|".join(DIALECT_NAMES)})"\)\.')
_FOLDER = re.compile(rf"(?P<not>!?)within\(args{STEP}, (?P<folder>{TEXT})\)")
_COUNT = re.compile(r"count (?P<sign>[<>]=?) (?P<number>0|[1-9][0-9]{0,8})")


@dataclass(frozen=True)
class SqlCheck:
    field: str
    dialect: str
    test: str
    table: str = ""
    if_given: bool = False

    @classmethod
    def read(cls, source: str) -> "SqlCheck | None":
        guard, rest = spelling.split_guard(source)
        if not (found := _SQL.match(rest)):
            return None
        table = json.loads(found["table"] or '""')
        tests = [test for test in SQL_TESTS if (test == NAMES_TABLE) == bool(table)]
        candidates = (cls(spelling.field_in(found), found["dialect"], test, table, bool(guard)) for test in tests)
        return next((each for each in candidates if each.source == source), None)

    @property
    def source(self) -> str:
        test = f"sql({spelling.path(self.field)}, {literal(self.dialect)}).{SQL_TESTS[self.test][0]}"
        if self.table:
            test = f"{literal(self.table)} in {test}"
        return spelling.guard(self.field) + test if self.if_given else test

    def words(self, calls: str) -> str:
        parts = {"field": self.field, "dialect": DIALECT_NAMES[self.dialect], "does": SQL_TESTS[self.test][1]}
        if self.table:
            parts["does"] = f"{parts['does']} “{self.table}”"
        if self.if_given:
            return _("%(field)s is given and its SQL (%(dialect)s) %(does)s") % parts
        return _("the SQL in %(field)s (%(dialect)s) %(does)s") % parts


def table_as_listed(name: str, dialect: str) -> str:
    """How `.tables` spells the table of this name: `public.Orders` is `orders` in PostgreSQL."""
    quote = "`" if dialect == "mysql" else '"'
    quoted = ".".join(quote + part.replace(quote, quote * 2) + quote for part in name.split("."))
    with suppress(Unclear):
        if listed := sql.read(f"select * from {quoted}", dialect).tables:
            return max(listed, key=len)
    return name.lower()


@dataclass(frozen=True)
class FolderCheck:
    field: str
    folder: str
    is_inside: bool = True
    if_given: bool = False

    @classmethod
    def read(cls, source: str) -> "FolderCheck | None":
        guard, rest = spelling.split_guard(source)
        if not (found := _FOLDER.fullmatch(rest)):
            return None
        check = cls(spelling.field_in(found), json.loads(found["folder"]), not found["not"], bool(guard))
        return check if check.source == source else None

    @property
    def source(self) -> str:
        test = f"within({spelling.path(self.field)}, {literal(self.folder)})"
        if not self.is_inside:
            test = f"!{test}"
        return spelling.guard(self.field) + test if self.if_given else test

    def words(self, calls: str) -> str:
        subject = _("%(field)s is given and") % {"field": self.field} if self.if_given else self.field
        if self.is_inside:
            return _("%(subject)s is inside the folder %(folder)s") % {"subject": subject, "folder": self.folder}
        return _("%(subject)s is outside the folder %(folder)s") % {"subject": subject, "folder": self.folder}


@dataclass(frozen=True)
class CountCheck:
    test: str
    number: int

    @classmethod
    def read(cls, source: str) -> "CountCheck | None":
        found = _COUNT.fullmatch(source)
        return cls(found["sign"], int(found["number"])) if found else None

    @property
    def source(self) -> str:
        return f"count {self.test} {self.number}"

    def words(self, calls: str) -> str:
        parts = {"calls": calls, "test": NUMBER_TESTS[self.test], "number": self.number}
        return _("the number of %(calls)s, this one included, %(test)s %(number)s") % parts
