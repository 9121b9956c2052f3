"""Runs sqlglot's parser on one statement, quietly and with a bound on its work."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot import Dialect, Parser, TokenType, exp
from sqlglot.dialects.mysql import MySQL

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


class Watched(Parser):
    budget: Budget
    calls: set[int]
    types: set[int]
    literal_types: set[int]

    def _advance(self, times: int = 1) -> None:
        self.budget.steps -= 1
        if self.budget.steps < 0:
            raise NotUnderstood
        super()._advance(times)

    def _warn_unsupported(self) -> None:
        """sqlglot would log the statement here, and carry on with an opaque Command."""
        raise NotUnderstood

    def _parse_function_call(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        name, following = self._curr, self._next
        call = super()._parse_function_call(*args, **kwargs)
        if call and following.token_type == TokenType.L_PAREN:
            self.calls.add(name.start)
        return call

    def _parse_field(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        after_dot = self._prev.token_type == TokenType.DOT
        field = super()._parse_field(*args, **kwargs)
        # No qualified function is allowed, and for each one in a chain sqlglot would copy all that came before.
        if after_dot and isinstance(field, exp.Func | exp.Window):
            raise NotUnderstood
        return field

    def _parse_join(self, *args: Any, **kwargs: Any) -> exp.Join | None:
        at_comma = self._curr.token_type == TokenType.COMMA
        join = super()._parse_join(*args, **kwargs)
        if at_comma and not join:
            raise NotUnderstood  # sqlglot would drop the comma, and miss a table that is named like a keyword.
        return join

    def _parse_derived_table_values(self, *args: Any, **kwargs: Any) -> exp.Values | None:
        starts_row = self._next.token_type == TokenType.L_PAREN
        if isinstance(self.dialect, MySQL) and self._next.token_type == TokenType.ROW:
            starts_row = True
        if self._curr.token_type == TokenType.VALUES and not starts_row:
            raise NotUnderstood  # In PostgreSQL, `FROM values v` reads a table.
        return super()._parse_derived_table_values(*args, **kwargs)

    def _parse_types(self, check_func: bool = False, *args: Any, **kwargs: Any) -> exp.Expr | None:
        name = self._curr
        found = super()._parse_types(check_func, *args, **kwargs)
        # With `check_func`, sqlglot is only trying whether an expression starts with a type.
        if found and not check_func:
            self.types.add(name.start)
        elif found and self._curr.token_type == TokenType.STRING:
            self.literal_types.add(name.start)
        return found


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
def _grammar(dialect: str) -> tuple[Dialect, type[Watched]]:
    grammar: Any = Dialect.get_or_raise(dialect)
    grammar.STRICT_JSON_PATH_SYNTAX = False  # It would log each path that it cannot read.
    grammar.INDEX_OFFSET = 0  # It would rewrite each subscript, slowly, and log that too.
    base = grammar.parser_class
    # Calls stay as they are written. sqlglot's typed nodes merge the functions of all dialects, and drop arguments.
    special = {name: how for name, how in base.FUNCTION_PARSERS.items() if name.lower() in vocabulary.SPECIAL_SYNTAX}
    return grammar, type("Parser", (Watched, base), {"FUNCTIONS": {}, "FUNCTION_PARSERS": special})
