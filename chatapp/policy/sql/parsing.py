"""Runs sqlglot's parser on one statement, quietly and with a bound on its work."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot import Dialect, exp

from chatapp.lib.internals import watched_sql_parser
from chatapp.policy.sql import vocabulary
from chatapp.policy.sql.lexing import Token, lower_ascii
from chatapp.policy.sql.reading import NotUnderstood

ANY_STRING = "1.5"  # stands for each string, and suits an INTERVAL too
PLAIN_STRING = re.compile(r"'\w{1,64}'")
QUOTES = {"postgres": '"', "mysql": "`", "sqlite": '"'}


@dataclass
class Budget:
    """Steps left for a whole text. sqlglot backtracks, and some short texts would keep it busy for years."""

    steps: int


@dataclass
class Statement:
    """A tree, and what the parser took each token for. The sets hold indexes of tokens."""

    dialect: str
    tokens: list[Token]
    tree: exp.Expr
    calls: set[int]
    types: set[int]
    literal_types: set[int]  # as in DATE '2026-01-01'
    indexes: dict[int, int]  # from a node's `start` to the index of its token


def parse(tokens: list[Token], dialect: str, budget: Budget) -> Statement:
    indexes, pieces, offset = {}, [], 0
    for index, token in enumerate(tokens):
        indexes[offset] = index
        pieces.append(_write(token, dialect))
        offset += len(pieces[-1]) + 1
    text = " ".join(pieces)

    grammar, parser_class = _grammar(dialect)
    parser = parser_class(dialect=grammar)
    parser.budget = budget
    parser.calls, parser.types, parser.literal_types = set(), set(), set()
    try:
        [tree] = parser.parse(grammar.tokenize(text), text)
        calls, types, literal_types = (
            {indexes[start] for start in starts} for starts in (parser.calls, parser.types, parser.literal_types)
        )
    except Exception:  # On odd input sqlglot also raises IndexError, RecursionError and others.
        raise NotUnderstood from None
    if tree is None:
        raise NotUnderstood
    return Statement(dialect, tokens, tree, calls, types, literal_types, indexes)


def _write(token: Token, dialect: str) -> str:
    """The token in a spelling that sqlglot cannot mistake."""
    if token.kind == "string":
        if dialect == "sqlite" and PLAIN_STRING.fullmatch(token.text):
            return token.text  # SQLite takes FROM 'orders' for a table.
        return f"'{ANY_STRING}'"
    if token.is_named_parameter and dialect != "sqlite":
        return f"'{ANY_STRING}'"  # A driver may paste a string here, and after a type's name that is a cast.
    if token.kind in ("number", "parameter"):
        return "1"
    if token.kind == "symbol":
        if token.text in vocabulary.SYMBOLS:
            return token.text
        if token.text in vocabulary.OPERATORS:
            return "|"
        raise NotUnderstood

    name = token.text
    if token.kind == "word":
        # sqlglot finds keywords in words with a long s, and after `begin` it may take the rest for one string.
        if name.isascii() and "$" not in name and token.key != "begin":
            return name
        if dialect == "postgres":
            name = lower_ascii(name)
    quote = QUOTES[dialect]
    return quote + name.replace(quote, quote * 2) + quote


@cache
def _grammar(dialect: str) -> tuple[Dialect, Any]:
    grammar: Any = Dialect.get_or_raise(dialect)
    grammar.STRICT_JSON_PATH_SYNTAX = False  # It would log each path that it cannot read.
    grammar.INDEX_OFFSET = 0  # It would rewrite each subscript, slowly, and log that too.
    base = grammar.parser_class
    # Calls stay as they are written. sqlglot's typed nodes merge the functions of all dialects, and drop arguments.
    special = {name: how for name, how in base.FUNCTION_PARSERS.items() if name.lower() in vocabulary.SPECIAL_SYNTAX}
    bases = (watched_sql_parser(NotUnderstood), base)
    return grammar, type("Parser", bases, {"FUNCTIONS": {}, "FUNCTION_PARSERS": special})
