"""The recipe for servers that run SQL."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.lib.errors import Refused
from chatapp.policy import reading, sql
from chatapp.policy.editor import spelling
from chatapp.policy.editor.checks import SqlCheck
from chatapp.policy.recipes.base import Draft, Effect, Example, PreviewDraft, Recipe, is_optional
from chatapp.policy.recipes.counts import count_for
from chatapp.policy.recipes.sql_tools import (
    PLAIN,
    only_runs_sql,
    parameters_are_safe,
    parameters_argument,
    reads_catalogue,
    sql_argument,
)
from chatapp.servers.models import Tool


class SqlRecipe(Recipe):
    key = "sql"
    name = "SQL"
    setting = "dialect"
    summary = gettext_lazy(
        "Reads run at once, and writes need approval. The reviewer must add a note for a write to every row, a change "
        "to the schema, or SQL that Sayso does not understand."
    )
    caution = gettext_lazy(
        "Rules read the text of a statement. They cannot see what a view, trigger or function does in the database, "
        "and a read can reach every table that the server's role can. As a second guard, give the server a role with "
        "only the rights that it needs: a read-only one, if nobody has to write."
    )

    def fits(self) -> bool:
        return any(map(sql_argument, self.tools))

    def clean(self, typed: str) -> str:
        dialect = typed.strip().lower()
        if dialect not in sql.DIALECTS:
            raise Refused(_("Choose the database's dialect: %(dialects)s.") % {"dialects": ", ".join(sql.DIALECTS)})
        return dialect

    def setting_in(self, condition: str) -> str:
        return next(iter(reading.written_last(condition, "sql")), "")

    def drafts(self, setting: str) -> list[Draft]:
        drafts = []
        for tool in self.tools:
            if argument := sql_argument(tool):
                drafts += _for_reads(tool, argument, setting) + _for_changes(tool, argument, setting)
            elif reads_catalogue(tool):
                drafts.append(_for_catalogue(tool))
        drafts.append(Draft(_("anything else"), Effect.ASK, fallback=True))
        return drafts

    def previews(self, setting: str) -> list[PreviewDraft]:
        return [draft for tool in self.tools if (draft := count_for(tool, self.tools, setting))]

    def examples(self, tool: Tool, setting: str) -> list[Example]:
        if not (argument := sql_argument(tool)):
            return []
        statements = {
            _("A read"): "SELECT * FROM orders",
            _("A write"): "DELETE FROM orders WHERE id = 1",
            _("A write to every row"): "DELETE FROM orders",
            _("A change to the schema"): "DROP TABLE orders",
            _("Not understood"): "CALL tidy_up()",
        }
        return [Example(label, {argument: statement}) for label, statement in statements.items()]


def _for_catalogue(tool: Tool) -> Draft:
    """Some servers paste a table's name into their own SQL."""
    if has_free_text := _has_free_text(tool):
        return Draft(_("%(tool)s with plain names") % {"tool": tool.name}, Effect.ALLOW, tool, f"!({has_free_text})")
    return Draft(tool.name, Effect.ALLOW, tool)


def _for_reads(tool: Tool, argument: str, dialect: str) -> list[Draft]:
    if not only_runs_sql(tool):
        return []
    name = {"tool": tool.name}
    drafts = [Draft(_("%(tool)s reads") % name, Effect.ALLOW, tool, _test(tool, argument, dialect, "read"))]
    # Some drivers paste parameters into the statement, where a quote in one of them would start SQL that no rule read.
    if has_free_text := _has_free_text(tool, dialect):
        title = _("%(tool)s has more than plain values") % name
        advice = _(
            "Other arguments run unasked only as plain names and numbers, and :name parameters also as plain words. "
            "Put no placeholder inside quotes. Write other values in the SQL itself."
        )
        drafts.append(Draft(title, Effect.ASK, tool, has_free_text, advice))
    return drafts


def _for_changes(tool: Tool, argument: str, dialect: str) -> list[Draft]:
    """Also for a tool that explains a statement, since with an argument such as `analyze` it runs it."""
    name = {"tool": tool.name}
    return [
        Draft(_("%(tool)s does more than read") % name, Effect.ASK, tool, _test(tool, argument, dialect, "not_read")),
        Draft(
            _("%(tool)s may change every row") % name,
            Effect.ASK,
            tool,
            _test(tool, argument, dialect, "all_rows"),
            _("An UPDATE or DELETE with no WHERE clause that names its rows may change every row."),
            require_note=True,
        ),
        Draft(
            _("%(tool)s changes the schema or is not understood") % name,
            Effect.ASK,
            tool,
            _test(tool, argument, dialect, "past_write"),
            _("If you only meant to read, send a plain SELECT with built-in functions. Write placeholders as :name."),
            require_note=True,
        ),
    ]


def _test(tool: Tool, argument: str, dialect: str, test: str) -> str:
    return SqlCheck(argument, dialect, test, if_given=is_optional(tool, argument)).source


def _has_free_text(tool: Tool, dialect: str = "") -> str:
    """A condition that some text beside the SQL is not plain. Empty if the tool takes no such text."""
    tests = []
    for name, kind in schemas.kinds(tool.input_schema).items():
        if name == sql_argument(tool) or kind in ("integer", "number", "boolean"):
            continue
        value = spelling.path(name)
        if dialect and name == parameters_argument(tool):
            test = parameters_are_safe(tool, dialect)
        elif kind == "array":
            test = f"{value}.all(each, string(each).matches({PLAIN}))"
        elif kind == "object":
            test = f"{value}.all(key, key.matches({PLAIN}) && string({value}[key]).matches({PLAIN}))"
        else:
            test = f"string({value}).matches({PLAIN})"
        tests.append(f"{spelling.guard(name)}!{test}")
    return " || ".join(tests)
