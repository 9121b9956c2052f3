"""Splits SQL into tokens the way that the database does.

sqlglot's own lexer accepts more than any one database, and where the two disagree about the end of a string or a
comment, a statement can hide. So sqlglot only gets text that is written anew from these tokens.
"""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from chatapp.policy.sql.reading import NotUnderstood

DEEPEST = 24  # brackets in brackets; sqlglot takes about 25 of Python's 1,000 frames for each


class Token(NamedTuple):
    kind: str  # word, name (a quoted one, without its quotes), string, number, parameter or symbol
    text: str
    spaced: bool = True  # whether white space or a comment comes before it
    quoted: str = ""  # a name as it was written, with its quotes
    start: int = -1  # of a parameter, in the text

    @property
    def is_named_parameter(self) -> bool:
        return self.kind == "parameter" and self.text.startswith(":")

    @property
    def key(self) -> str:
        """What to compare with a keyword or a symbol. Nothing in quotes has one."""
        if self.kind in ("word", "symbol"):
            return lower_ascii(self.text)
        return ""


def _lexer(**patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in patterns.items()), re.DOTALL)


SPACE = r"[ \t\n\r\f]+"
# Databases disagree on whether a lone carriage return ends a comment, so that matches nothing.
REST_OF_LINE = r"[^\r\n]*+(?=\r?\n|\r?\Z)"
# `1into` is two tokens in some versions, and a name or an error in others.
NUMBER = r"(?>0x[0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![\w$.])"
WORD = r"[^\W0-9][\w$]*"
# It touches nothing that a pasted value could join, as -1 would join a minus to start a comment. The colons of
# `list[1:n]` and `list[abs(m):n]` are no placeholders.
NAMED_PARAMETER = r"""(?<![-:.\w$&@)\]'"`]):[^\W0-9]\w*+(?![$(.'"`])"""
SINGLE_QUOTED = r"'(?:[^']|'')*+'"
DOUBLE_QUOTED = r'"(?:[^"]|"")*+"'
BACKTICKED = r"`(?:[^`]|``)*+`"
WITH_BACKSLASHES = re.compile(r"""[bBxXnN]?(?:'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.|"")*+")""", re.DOTALL)

LEXERS = {
    "postgres": _lexer(
        space=rf"{SPACE}|--{REST_OF_LINE}",
        nested_comment=r"/\*",
        refused=r"""--|[uU]&['"]""",
        string=r"[eE]'(?:[^'\\]|\\.|'')*+'",
        dollar_quote=r"\$(?:[^\W0-9]\w*)?\$",
        unsure_string=rf"[bBxXnN]?{SINGLE_QUOTED}",
        name=DOUBLE_QUOTED,
        number=NUMBER,
        word=WORD,
        parameter=rf"\$[0-9]++(?![\w$])|{NAMED_PARAMETER}",
        # An operator ends where a comment starts. It ends in + or - only if it holds one of the rarer characters.
        symbol=(
            r"::|[(),;.:\[\]]"
            r"|(?=[-+*/<>=]{0,3}[~!@#%^&|`?])(?:(?!--|/\*)[-+*/<>=~!@#%^&|`?])+"
            r"|(?:(?!--|/\*)[-+*/<>=]){0,3}(?!/\*)[*/<>=]|[-+]"
        ),
    ),
    "mysql": _lexer(
        # MySQL runs what is in /*! and obeys what is in /*+. MariaDB also runs what is in /*M!.
        space=rf"{SPACE}|(?:--(?=[ \t\r\n]|\Z)|#){REST_OF_LINE}|/\*(?![!+]|[mM]!).*?\*/",
        refused=r"--|/\*",
        unsure_string=rf"[bBxXnN]?{SINGLE_QUOTED}|{DOUBLE_QUOTED}",
        name=BACKTICKED,
        number=NUMBER,
        word=WORD,
        parameter=rf"\?(?![\w$])|@@?[\w.$]+|{NAMED_PARAMETER}",
        symbol=r"<=>|->>|->|<<|>>|<=|>=|<>|!=|&&|\|\||[-+*/%<>=~!^&|(),;.]",
    ),
    "sqlite": _lexer(
        space=rf"{SPACE}|--{REST_OF_LINE}|/\*.*?\*/",
        refused=r"--|/\*",
        string=rf"[xX]?{SINGLE_QUOTED}",
        name=rf"{DOUBLE_QUOTED}|{BACKTICKED}|\[[^\]]*\]",
        number=NUMBER,
        word=WORD,
        # SQLite takes `$a(';')` for one parameter, quotes and all.
        parameter=r"\?[0-9]*+(?![\w$])|[:@$][\w$]++(?![(:])",
        symbol=r"->>|->|<<|>>|<=|>=|<>|!=|==|\|\||[-+*/%<>=~&|(),;.]",
    ),
}
COMMENT_MARK = re.compile(r"/\*|\*/")
# Drivers cut the text at a NUL, and each does something else with half a character.
UNSENDABLE = re.compile(r"[\x00\ud800-\udfff]")
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def lower_ascii(text: str) -> str:
    """Python would also turn the Kelvin sign into a k, which no database does in a keyword."""
    return text.translate(ASCII_LOWER)


def split(text: str, dialect: str) -> list[list[Token]]:
    """The tokens of each statement that is not empty."""
    if UNSENDABLE.search(text):
        raise NotUnderstood
    statements: list[list[Token]] = [[]]
    depth = 0
    for token in _scan(text, dialect):
        key = token.key
        if key in ("(", "["):
            depth += 1
        elif key in (")", "]"):
            depth -= 1
        if not 0 <= depth <= DEEPEST or (key == ";" and depth):
            raise NotUnderstood
        if key == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    return [tokens for tokens in statements if tokens]


def _scan(text: str, dialect: str) -> Iterator[Token]:
    position, spaced = 0, True
    while position < len(text):
        match = LEXERS[dialect].match(text, position)
        if not match or match.lastgroup in (None, "refused"):
            raise NotUnderstood
        kind, end = str(match.lastgroup), match.end()

        if kind == "nested_comment":
            kind, end = "space", _end_of_nested_comment(text, position)
        elif kind == "dollar_quote":
            closing = text.find(match[0], end)
            if closing < 0:
                raise NotUnderstood
            kind, end = "string", closing + len(match[0])
        elif kind == "unsure_string":
            # Whether a backslash escapes a quote is a setting of the server, so the string must end here either way.
            escaped = WITH_BACKSLASHES.match(text, position)
            if not escaped or escaped.end() != end:
                raise NotUnderstood
            kind = "string"

        if kind == "name":
            yield Token(kind, _unquote(match[0]), spaced, match[0])
        elif kind == "parameter":
            yield Token(kind, match[0], spaced, start=position)
        elif kind != "space":
            yield Token(kind, text[position:end], spaced)
        position, spaced = end, kind == "space"


def _end_of_nested_comment(text: str, start: int) -> int:
    depth = 0
    for mark in COMMENT_MARK.finditer(text, start):
        if mark[0] == "/*":
            depth += 1
        else:
            depth -= 1
        if depth == 0:
            return mark.end()
    raise NotUnderstood


def _unquote(quoted: str) -> str:
    quote = quoted[-1]
    name = quoted[1:-1].replace(quote * 2, quote)
    if not name or "\\" in name:
        raise NotUnderstood
    return name
