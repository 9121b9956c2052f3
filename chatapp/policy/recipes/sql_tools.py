"""Telling what a database server's tools do from their names and schemas. No two such servers have the same tools."""

import re

from chatapp.lib import schemas
from chatapp.lib.text import humanize
from chatapp.policy.editor import spelling
from chatapp.servers.models import Tool

# A name, number, date or address. It has no quote, space or comment, so it adds no SQL wherever a server pastes it.
PLAIN = spelling.literal(r"^\w*([.:@-]\w+)*$")
# Also words with spaces, a time or a LIKE pattern. It cannot end its quotes, or hold a comment or another placeholder.
_EVERYDAY = spelling.literal(r"^(-?[\pL\pM\pN _.,@+/%&]|\d:\d)*$")

_PARAMETER_ARGUMENTS = ("params", "parameters", "query_params", "query_parameters", "bind_params", "bindings")
_SQL_ARGUMENTS = ("sql", "sql_query", "sql_statement", "sql_text")
MAYBE_SQL_ARGUMENTS = ("query", "statement")
_SQL_IN_DESCRIPTION = re.compile(r"\b(?i:(?:my|postgre)?sql(?:ite)? (?:quer|statement|command))|\b(?:SELECT|INSERT)\b")
_NOT_SQL_IN_DESCRIPTION = re.compile(r"(?i)natural.language|plain english|keyword|search (?:term|text|query)")

_SQL_WORDS = {"sql", "mysql", "sqlite", "postgres", "postgresql", "pg"}
_SEARCH_WORDS = {"search", "find", "lookup", "ask", "generate", "docs"}
_PREFIXES = _SQL_WORDS | {"db", "database"}
_RUNNING_WORDS = _PREFIXES | {"execute", "exec", "run", "explain", "query", "statement", "select", "raw"}
_RUNNING_WORDS |= {"read", "only", "readonly"}
_READING_WORDS = {"read", "readonly", "select"}
_WRITING_WORDS = {"write", "update", "delete", "modify", "dml"}
_DATABASE_WORDS = {"database", "db", "schema", "catalog", "connection", "source", "project", "branch", "instance"}
_WRITES_IN_DESCRIPTION = re.compile(r"\b(?:UPDATE|DELETE)\b")
_NO_SELECT_IN_DESCRIPTION = re.compile(r"(?i)\b(?:non|no|not|not for|except|other than)[- ]select\b")
_CATALOGUE_NAMES = {
    *("list schemas", "list databases", "list tables", "list views", "list objects", "show tables"),
    *("all table names", "filter table names", "schema definitions"),
    *("describe table", "get table schema", "get schema info", "get object details"),
}


def sql_argument(tool: Tool) -> str:
    """The argument that holds its SQL, or ""."""
    texts = {name: entry for name, entry in schemas.properties(tool.input_schema).items() if _is_text(entry)}
    for name in texts:
        if "_".join(_words(name)) in _SQL_ARGUMENTS:
            return name
    for name, entry in texts.items():
        if name in MAYBE_SQL_ARGUMENTS and _speaks_of_sql(tool, str(entry.get("description", ""))):
            return name
    return ""


def parameters_argument(tool: Tool) -> str:
    """The argument that holds the values of its SQL's placeholders by name, or ""."""
    for name, kind in schemas.kinds(tool.input_schema).items():
        if kind == "object" and "_".join(_words(name)) in _PARAMETER_ARGUMENTS:
            return name
    return ""


def parameters_are_safe(tool: Tool, dialect: str) -> str:
    """A condition that no parameter adds SQL, even with a driver that pastes them into the statement."""
    parameters = spelling.path(parameters_argument(tool))
    placeholders = f"sql({spelling.path(sql_argument(tool))}, {spelling.literal(dialect)}).placeholders"
    value = f"{parameters}[key]"
    is_plain = f"string({value}).matches({PLAIN})"
    is_everyday = f"key in {placeholders} && string({value}).matches({_EVERYDAY})"
    return f"{parameters}.all(key, key.matches({PLAIN}) && ({value} == null || {is_plain} || ({is_everyday})))"


def only_runs_sql(tool: Tool) -> bool:
    """A tool such as `create_view` or `export_query` changes something even when its SQL only reads."""
    return set(_words(tool.name)) <= _RUNNING_WORDS


def reader_for(tool: Tool, tools: list[Tool]) -> Tool | None:
    """The tool that runs a SELECT where this one would run an UPDATE. None if this one runs none, or in doubt."""
    words = set(_words(tool.name))
    if not sql_argument(tool) or not words <= _RUNNING_WORDS | _WRITING_WORDS:
        return None
    if "explain" in words or _is_for_reading(tool):
        return None
    if _runs_select(tool):
        return tool  # Another tool may connect with another role, or to a replica.
    readers = [other for other in tools if _runs_select(other) and _products(other) == _products(tool)]
    readers = [other for other in readers if _is_for_reading(other)] or readers
    return readers[0] if len(readers) == 1 else None


def names_a_database(argument: str) -> bool:
    """Whether an argument of this name chooses where the SQL runs, as `database` and `project_id` do."""
    words = set(_words(argument)) - {"id", "name"}
    return bool(words) and words <= _DATABASE_WORDS


def _is_for_reading(tool: Tool) -> bool:
    return bool(set(_words(tool.name)) & _READING_WORDS) or tool.claims_read_only


def _runs_select(tool: Tool) -> bool:
    if not sql_argument(tool) or not only_runs_sql(tool) or "explain" in _words(tool.name):
        return False
    if _is_for_reading(tool):
        return True
    if _NO_SELECT_IN_DESCRIPTION.search(tool.description):
        return False
    return "SELECT" in tool.description or not _WRITES_IN_DESCRIPTION.search(tool.description)


def _products(tool: Tool) -> set[str]:
    """One server can have both `mysql_query` and `pg_query`."""
    return set(_words(tool.name)) & _SQL_WORDS - {"sql"}


def reads_catalogue(tool: Tool) -> bool:
    """Whether it has one of the usual names for listing or describing tables."""
    name = " ".join(word for word in _words(tool.name) if word not in _PREFIXES)
    return name in _CATALOGUE_NAMES and tool.annotations.get("readOnlyHint") is not False


def _speaks_of_sql(tool: Tool, argument_description: str) -> bool:
    words = set(_words(tool.name))
    if words & _SEARCH_WORDS or _NOT_SQL_IN_DESCRIPTION.search(argument_description):
        return False
    if words & _SQL_WORDS or re.search(r"(?i)\bsql\b", argument_description):
        return True
    return bool(_SQL_IN_DESCRIPTION.search(tool.description))


def _is_text(entry: schemas.Schema) -> bool:
    return schemas.kind(entry) == "string"


def _words(name: str) -> list[str]:
    return humanize(name).lower().split()
