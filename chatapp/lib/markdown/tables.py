"""Tables that lose no text. Markdown ends a cell at every bar, also in code or a formula, and drops extra cells."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from chatapp.lib.markdown.budget import budget_in

LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-|: \t]+")
_CODE_OR_FORMULA = re.compile(
    r"`[^`]{1,500}+`|\$\$?(?=\S)[^$]{1,500}+(?<=\S)\$(?!\d)|\\\((?:[^\\]|\\[^()]){1,500}+\\\)"
)
_BAR = re.compile(r"(?<!\\)\|")
_INNER_BAR = "\0"  # The parser has replaced any that the text had.


def plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.after("inline", "lines_in_cells", _break_lines)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start + 1 >= end or not _UNDERLINE.fullmatch(underline := getLine(state, start + 1)):
        return False
    source, heading, known = state.src, getLine(state, start), len(state.tokens)
    width = len(_split(underline))
    if len(_split(heading)) > width:
        # The library takes this for a table only if the heading has as many cells as its underline.
        budget_in(state.env).spend(len(source) // 10_000)
        stop = state.eMarks[start]
        state.src = source[: stop - len(heading)] + _hide_inner_bars(heading) + source[stop:]
    is_table = table(state, start, end, silent)
    state.src = source
    cells = [token for token in state.tokens[known:] if token.type == "inline"]
    for first in range(0, len(cells), width or 1):
        _refill(cells[first : first + width], getLine(state, (cells[first].map or [start])[0]))
    return is_table


def _refill(cells: list[Token], row: str) -> None:
    if row.count("|") < len(cells) or len(_split(row)) <= len(cells):
        return
    texts = _split(_hide_inner_bars(row))
    last = len(cells) - 1
    texts = [*texts[:last], "|".join(texts[last:]).rstrip("| ")] + [""] * last
    for cell, text in zip(cells, texts, strict=False):
        cell.content = text.replace(_INNER_BAR, "|").strip()


def _split(row: str) -> list[str]:
    cells = escapedSplit(row.strip())
    if cells[0] == "":
        cells.pop(0)
    if cells and cells[-1] == "":
        cells.pop()
    return cells


def _hide_inner_bars(row: str) -> str:
    return _CODE_OR_FORMULA.sub(lambda found: _BAR.sub(_INNER_BAR, found[0]), row)


def _break_lines(state: StateCore) -> None:
    """A cell is one line of Markdown, so `<br>` is its only way to have two. All other HTML stays text."""
    for opening, token in zip(state.tokens, state.tokens[1:], strict=False):
        if opening.type in ("th_open", "td_open") and LINE_BREAK.search(token.content):
            token.children = [part for child in token.children or [] for part in _lines(child)]


def _lines(token: Token) -> list[Token]:
    if token.type != "text":
        return [token]
    parts = []
    for line in LINE_BREAK.split(token.content):
        parts += [token.copy(content=line), Token("hardbreak", "br", 0, level=token.level)]
    return parts[:-1]
