"""Turns statements that sqlglot does not parse into ones that it does, and that do as much to the same tables."""

import re

from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.lexing import Token, split

# The patterns match a statement's outline: each token's key or kind, followed by a space.
NAME = r"(?:\w+|<name>) "
TABLE = rf"(?P<table>{NAME}(?:\. {NAME})?)"
LIKE = r"(?:like <string> )?"
PRAGMAS = "|".join(vocabulary.SQLITE_PRAGMAS)

LOOK_UPS = {
    "postgres": [r"show (?:search_path|server_version|timezone|time zone|datestyle|transaction_read_only) "],
    "mysql": [
        rf"show (?:databases|schemas) {LIKE}",
        rf"show (?:(?:full )?tables|table status) (?:(?:from|in) {NAME})?{LIKE}",
        rf"show (?:(?:full )?(?:columns|fields)|index|indexes|keys) (?:from|in) {TABLE}{LIKE}",
        rf"(?:show create table|describe|desc|explain) {TABLE}",
    ],
    "sqlite": [
        r"pragma table_list ",
        rf"pragma (?:{PRAGMAS}) \( (?P<table>{NAME}|<string> )\) ",
    ],
}
POSTGRES_OPTION = (
    r"(?:analy[sz]e|verbose|costs|settings|buffers|wal|timing|summary|memory|generic_plan|format) "
    r"(?:(?:true|false|on|off|text|json|xml|yaml|<number>) )?"
)
EXPLAIN = {
    "postgres": rf"explain (?:\( {POSTGRES_OPTION}(?:, {POSTGRES_OPTION})*\) |(?:analy[sz]e )?(?:verbose )?)",
    "mysql": r"(?:explain|describe|desc) (?:analyze |extended )?(?:format = (?:json|tree|traditional) )?",
    "sqlite": r"explain (?:query plan )?",
}
LONGEST_PATTERN = 40  # tokens
SELECT_FROM = split("SELECT * FROM", "sqlite")[0]
BEFORE_A_QUERY = vocabulary.words("( ) all as distinct except intersect union")


def without_explain(tokens: list[Token], dialect: str) -> tuple[list[Token], bool]:
    """The statement that an EXPLAIN is about, and whether it runs."""
    match = re.match(EXPLAIN[dialect], _outline(tokens))
    if not match:
        return tokens, True
    options = match[0].split()
    return tokens[len(options) :], "analyze" in options or "analyse" in options


def look_up_as_select(tokens: list[Token], dialect: str) -> list[Token]:
    """SHOW, DESCRIBE and PRAGMA, in the forms that only describe the database."""
    outline = _outline(tokens)
    for pattern in LOOK_UPS[dialect]:
        match = re.fullmatch(pattern, outline)
        if match and match.lastgroup:
            start, end = (outline.count(" ", 0, offset) for offset in match.span("table"))
            return SELECT_FROM + [_as_name(token) for token in tokens[start:end]]
        if match:
            return [Token("word", "SELECT"), Token("number", "1")]
    return tokens


def _as_name(token: Token) -> Token:
    """A PRAGMA takes a table's name as a string too."""
    if token.kind == "string" and re.fullmatch(r"'[\w -]+'", token.text):
        return Token("name", token.text[1:-1])
    return token


def without_shorthands(tokens: list[Token]) -> list[Token]:
    """`TABLE orders` is a SELECT, and REPLACE is an INSERT."""
    result: list[Token] = []
    for token in tokens:
        if token.key == "table" and (not result or result[-1].key in BEFORE_A_QUERY):
            result.extend(SELECT_FROM)
        elif token.key == "replace" and not result:
            result.append(Token("word", "INSERT"))
        else:
            result.append(token)
    return result


def _outline(tokens: list[Token]) -> str:
    return "".join(f"{token.key or f'<{token.kind}>'} " for token in tokens[:LONGEST_PATTERN])
