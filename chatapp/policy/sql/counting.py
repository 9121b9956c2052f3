"""Writes the SELECT that counts the rows of one UPDATE or DELETE.

It is put together from the statement's own tokens, because SQL that sqlglot writes can mean something else. Only one
plain table and its condition are taken: a join can count a row twice, and LIMIT or OR IGNORE leaves rows out.
"""

import re

from chatapp.policy.sql import placeholders, vocabulary
from chatapp.policy.sql.lexing import Token, lower_ascii, split
from chatapp.policy.sql.reading import NotUnderstood

CLAUSES = vocabulary.words("from using where returning order limit")
COUNTABLE_CLAUSES: tuple[list[str], ...] = ([], ["where"], ["returning"], ["where", "returning"])
MODIFIERS = vocabulary.words("ignore low_priority or")
# It matches an outline, in which `n` stands for a name.
TARGET = re.compile(r"(?:only )?(?:n \. ){0,2}n (?:(?:as )?n )?")
SUBQUERY_WORDS = vocabulary.words("select table values")


def write_count(text: str, dialect: str) -> str:
    """For a text that was read as one write. Raises NotUnderstood if a count could differ from the rows it touches."""
    [tokens] = split(text, dialect)
    if placeholders.has_stray_mark(text, tokens):
        raise NotUnderstood
    # The count leaves out the SET clause, so values that are given by position would go to other places.
    if any(token.kind == "parameter" and not token.is_named_parameter for token in tokens):
        raise NotUnderstood
    target, condition = _take_apart(tokens)
    _check_target(target)
    query = f"SELECT count(*) AS rows_affected FROM {_write(target)}"
    if condition is not None:
        _check_condition(condition)
        if dialect == "postgres":
            condition = _without_qualifiers(condition, target[-1])
        # In brackets, the database takes nothing but an expression.
        query += f" WHERE ({_write(condition)})"
    # Some servers split a text at each semicolon, also at one in a string.
    if ";" in query:
        raise NotUnderstood
    return query


def _take_apart(tokens: list[Token]) -> tuple[list[Token], list[Token] | None]:
    """The table with its alias, and the condition if there is one."""
    keys = _keys_outside_brackets(tokens)
    if keys[:2] == ["delete", "from"]:
        start = 2
    elif keys[0] == "update" and "set" in keys:
        start = 1
    else:
        raise NotUnderstood

    clauses = [index for index in range(start, len(keys)) if _starts_clause(keys, index)]
    if [keys[index] for index in clauses] not in COUNTABLE_CLAUSES:
        raise NotUnderstood
    ends = [*clauses, len(keys)]
    target = tokens[start : ends[0]]
    if keys[0] == "update":
        target = tokens[start : keys.index("set")]
    if "where" in keys:
        return target, tokens[ends[0] + 1 : ends[1]]
    return target, None


def _keys_outside_brackets(tokens: list[Token]) -> list[str]:
    """Each token's key, or "" for a token in brackets."""
    keys, depth = [], 0
    for token in tokens:
        if token.key in ("(", "["):
            depth += 1
        keys.append("" if depth else token.key)
        if token.key in (")", "]"):
            depth -= 1
    return keys


def _starts_clause(keys: list[str], index: int) -> bool:
    if keys[index] == "from" and keys[index - 2 : index] in (["is", "distinct"], ["not", "distinct"]):
        return False
    return keys[index] in CLAUSES


def _check_target(target: list[Token]) -> None:
    outline = ""
    for token in target:
        if token.key in ("only", "as", "."):
            outline += f"{token.key} "
        elif _is_name(token) and token.key not in MODIFIERS:
            outline += "n "
        else:
            raise NotUnderstood
    if not TARGET.fullmatch(outline):
        raise NotUnderstood


def _check_condition(condition: list[Token]) -> None:
    for token, following in zip(condition, [*condition[1:], Token("symbol", ")")], strict=False):
        if token.key in SUBQUERY_WORDS:
            raise NotUnderstood
        if token.key in vocabulary.VOLATILE and following.key == "(":
            raise NotUnderstood
        # PostgreSQL joins two strings only across a line break, which the count does not keep.
        if token.kind == following.kind == "string":
            raise NotUnderstood


def _without_qualifiers(condition: list[Token], table: Token) -> list[Token]:
    """PostgreSQL takes `o.archive` for the call `archive(o)` if there is no such column. `"archive"` is no call."""
    result: list[Token] = []
    for index, token in enumerate(condition):
        if not result or result[-1].key != ".":
            result.append(token)
            continue
        if len(result) < 2 or not _is_name(result[-2]) or not _is_name(token):
            raise NotUnderstood
        qualifier, name = result[-2], _folded(token)
        is_column = index + 1 == len(condition) or condition[index + 1].key != "."
        if is_column and _folded(qualifier) != _folded(table):
            raise NotUnderstood
        # Without its quotes, a column such as `o.user` would become a keyword.
        result[-2:] = [Token("name", name, qualifier.spaced, '"' + name.replace('"', '""') + '"')]
    return result


def _folded(name: Token) -> str:
    if name.kind == "word":
        return lower_ascii(name.text)
    return name.text


def _is_name(token: Token) -> bool:
    return token.kind in ("word", "name")


def _write(tokens: list[Token]) -> str:
    """As they were written, with one space in the place of white space and comments."""
    return "".join(" " * token.spaced + (token.quoted or token.text) for token in tokens).lstrip(" ")
