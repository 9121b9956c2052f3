"""Which `:name` placeholders stand for a value and for nothing else.

SQLAlchemy and some drivers paste a quoted value in at each mark, also inside a string or a comment. There the value's
quotes close the statement's own, and its text is run as SQL.
"""

import re
from itertools import pairwise

from chatapp.policy.sql.lexing import Token
from chatapp.policy.sql.reading import NotUnderstood

MARK = re.compile(r"(?<![:\w]):[\w$]|%\(\w+\)s")
# Other drivers paste the same value in at `@name`, `$name`, `${name}` or `{name}`.
OTHER_SPELLING = re.compile(r"[@$%{][(<\[/]?(\w+)")
# Thousands of readings stay in memory, so each must be small.
MOST_CHARACTERS = 2_000


def check_neighbours(tokens: list[Token]) -> None:
    """Where nothing fills it in, PostgreSQL takes `list[:wipe (1)]` for a slice that ends with a call."""
    for token, following in pairwise(tokens):
        if token.is_named_parameter and (following.kind in ("string", "parameter") or following.key in ("(", ".")):
            raise NotUnderstood
        if token.kind == "string" and following.is_named_parameter:
            raise NotUnderstood


def has_stray_mark(text: str, tokens: list[Token], marks: re.Pattern[str] = MARK) -> bool:
    """Whether a driver could paste a value where the statement has no placeholder."""
    starts = {token.start for token in tokens if token.is_named_parameter}
    return any(mark.start() not in starts for mark in marks.finditer(text))


def value_names(text: str, tokens: list[Token]) -> tuple[str, ...]:
    """The names whose values stay inside their own quotes, if a driver pastes them in."""
    names = {token.text[1:] for token in tokens if token.is_named_parameter}
    if not names or has_stray_mark(text, tokens) or sum(map(len, names)) > MOST_CHARACTERS:
        return ()
    # A simpler driver pastes wherever a colon comes before the name, as in `'x:id'`, or in `'x:ids'`.
    any_name = "|".join(map(re.escape, names))
    if has_stray_mark(text, tokens, re.compile(f":(?:{any_name})")):
        return ()
    return tuple(sorted(names - set(OTHER_SPELLING.findall(text))))
