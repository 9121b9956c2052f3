"""The SQL recipe's previews: how many rows an UPDATE or a DELETE would touch."""

from django.utils.translation import gettext as _

from chatapp.lib import schemas
from chatapp.policy.editor import spelling
from chatapp.policy.preview_checks import passing_on
from chatapp.policy.recipes import sql_tools
from chatapp.policy.recipes.base import PreviewDraft, is_optional
from chatapp.policy.recipes.sql_tools import PLAIN, parameters_argument, sql_argument
from chatapp.servers.models import DeclaredPreview, Tool
from chatapp.servers.schemas import undeclared


def count_for(tool: Tool, tools: list[Tool], dialect: str) -> PreviewDraft | None:
    reader = sql_tools.reader_for(tool, tools)
    if not reader or _takes_any_argument(tool):
        return None
    passed = [name for name in schemas.kinds(tool.input_schema) if _is_passed_on(name, tool, reader)]
    for each in (tool, reader):
        if any(name not in [sql_argument(each), *passed] for name in schemas.required(each.input_schema)):
            return None
    if _default_places(tool) != _default_places(reader):
        return None

    arguments = {sql_argument(reader): _count_query(tool, passed, dialect)}
    for name in passed:
        arguments[name] = passing_on(name, is_optional=is_optional(tool, name))
    shows = _("How many rows an UPDATE or a DELETE would touch.")
    return PreviewDraft(tool, DeclaredPreview(reader.name, arguments), shows)


def _takes_any_argument(tool: Tool) -> bool:
    """A preview sees only declared arguments, and another could name a database."""
    return not undeclared.find({"an undeclared name": None}, tool.input_schema).refusal


def _is_passed_on(name: str, tool: Tool, reader: Tool) -> bool:
    if name == parameters_argument(tool):
        return name == parameters_argument(reader)
    kind = schemas.kinds(tool.input_schema)[name]
    if kind not in ("string", "integer") or schemas.kinds(reader.input_schema).get(name) != kind:
        return False
    return sql_tools.names_a_database(name)


def _default_places(tool: Tool) -> dict[str, object]:
    defaults = schemas.defaults(tool.input_schema)
    return {name: value for name, value in defaults.items() if sql_tools.names_a_database(name)}


def _count_query(tool: Tool, passed: list[str], dialect: str) -> str:
    """Any other argument could change which rows are meant. A call with one gets a text that has no count."""
    argument, parameters = sql_argument(tool), parameters_argument(tool)
    tests = [f"name == {spelling.literal(argument)}", "args[name] in [null, {}, []]"]
    if parameters in passed:
        are_safe = spelling.guard(parameters) + sql_tools.parameters_are_safe(tool, dialect)
        tests.append(f"(name == {spelling.literal(parameters)} && {are_safe})")
    if places := [name for name in passed if name != parameters]:
        # Some servers paste the database's name into their own SQL.
        tests.append(f"(name in {spelling.literal(places)} && string(args[name]).matches({PLAIN}))")
    text = f'args.all(name, {" || ".join(tests)}) ? {spelling.path(argument)} : "SELECT 1"'
    return f"sql({text}, {spelling.literal(dialect)}).count_query"
