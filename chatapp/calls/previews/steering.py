"""Nobody approves a preview's read, so its call's arguments must not be able to turn it into a write."""

import re
from collections.abc import Iterator
from typing import Any

from chatapp.calls.models import Call
from chatapp.lib.errors import Refused
from chatapp.policy import conditions, reading, sql
from chatapp.policy.errors import Unclear
from chatapp.policy.models import Rule
from chatapp.policy.recipes.sql_tools import MAYBE_SQL_ARGUMENTS, sql_argument
from chatapp.servers.models import DeclaredPreview, Tool
from chatapp.servers.schemas.arguments import canonical

_WRITES_SQL = re.compile(r"""(?i)["']\s*(select|with|explain)\s|\bcount_query\b""")
_SQL_VERB = re.compile(
    r"(?i)\b(select|insert|update|delete|merge|replace|create|alter|drop|truncate|grant|revoke|call|do|exec|execute"
    r"|copy|set|pragma|attach|vacuum)\b"
)
_PLAIN = re.compile(r"(?!-)[\w./:@+-]*")  # It starts no option, command or quotation, wherever it is pasted.


def check(call: Call, declared: DeclaredPreview, tool: Tool, arguments: dict[str, Any]) -> None:
    """Raises Refused. What an admin has written out in full is theirs to answer for."""
    if tool.name == call.tool and canonical(call.arguments | arguments) == canonical(call.arguments):
        raise Refused("It would have been the call itself.")
    for name, value in arguments.items():
        source = declared.arguments[name]
        if conditions.is_constant(source):
            continue
        if _is_sql(tool, name, source, value):
            _check_sql(value, _dialects(call, source))
        elif not tool.claims_read_only:
            _check_pasting(call, name, source, value)


def _is_sql(tool: Tool, name: str, source: str, value: Any) -> bool:
    if name == sql_argument(tool) or (isinstance(value, str) and _WRITES_SQL.search(source)):
        return True
    may_run_it = name in MAYBE_SQL_ARGUMENTS and not tool.claims_read_only
    return may_run_it and isinstance(value, str) and bool(_SQL_VERB.search(value))


def _check_sql(text: Any, dialects: list[str]) -> None:
    for dialect in dialects:
        try:
            found = sql.read(text, dialect)
        except Unclear:
            found = None
        if not found or found.kind != "read" or found.statements != 1:
            raise Refused("Its SQL is made from the call's arguments, and might have done more than one read.")


def _dialects(call: Call, source: str) -> list[str]:
    """The database's, as the preview or the server's rules name it. If nothing does, it may be any."""
    named = reading.written_last(source, "sql")
    if not named:
        rules = Rule.objects.filter(server=call.server_id, owner=None, enabled=True)
        named = [dialect for rule in rules for dialect in reading.written_last(rule.when, "sql")]
    return sorted(set(named)) or list(sql.DIALECTS)


def _check_pasting(call: Call, name: str, source: str, value: Any) -> None:
    """A call's text can be passed on whole. Into other text, such as a command, only a plain one can be pasted."""
    given = call.arguments
    texts = set(_texts_in([given.get(field) for field in reading.fields(source)] or given))
    is_put_together = any(text not in texts and text not in source for text in _texts_in(value))
    if is_put_together and not all(map(_PLAIN.fullmatch, texts)):
        raise Refused(f"Its argument “{name}” would have had text of the call's pasted in that is not a plain name.")


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(entry)
