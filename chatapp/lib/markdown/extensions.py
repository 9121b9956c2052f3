"""What models write and CommonMark does not read.

That is bare addresses, tasks, emphasis in scripts that use no spaces, and table cells that hold bars or line breaks.
"""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any
from unicodedata import east_asian_width

from django.utils.translation import gettext
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token

from chatapp.lib.markdown.budget import CHARACTERS_PER_STEP, budget_in

SIGN_OF_ADDRESS = re.compile(r"://|www\.|@", re.IGNORECASE)
STEPS_PER_ADDRESS = 25
# It ends an address, as no space follows one in these scripts.
_WIDE_PUNCTUATION = "，。、；：！？（）【】「」『』《》"
_AS_SPACES = str.maketrans(dict.fromkeys(_WIDE_PUNCTUATION, " "))
_WORD = re.compile(rf"[^\s{_WIDE_PUNCTUATION}]{{0,10000}}")

LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_UNDERLINE = re.compile(r"[-|: \t]+")
_CODE_OR_FORMULA = re.compile(
    r"`[^`]{1,500}+`|\$\$?(?=\S)[^$]{1,500}+(?<=\S)\$(?!\d)|\\\((?:[^\\]|\\[^()]){1,500}+\\\)"
)
_BAR = re.compile(r"(?<!\\)\|")
_INNER_BAR = "\0"  # The parser has replaced any that the text had.

Rule = Callable[[StateInline, bool], bool]


def plugin(parser: MarkdownIt) -> None:
    parser.options.update(linkify=True, tasklists=True)
    parser.linkify = _ADDRESSES
    # Decoded, an address could show another host's letters, or marks that turn the text around.
    parser.normalizeLinkText = lambda link: link  # type: ignore[method-assign]
    parser.core.ruler.before("inline", "budget_for_addresses", _count_addresses)
    parser.inline.ruler.at("emphasis", _without_spaces(emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _without_spaces(strikethrough.tokenize))
    parser.add_render_rule("list_item_open", _task)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.after("inline", "lines_in_cells", _break_lines)


class _Addresses(LinkifyIt):
    def __init__(self) -> None:
        # A name with no scheme is no address: `README.md` and `setup.py` end in countries' domains.
        www = {"validate": self._length_after_www, "normalize": self._add_scheme}
        super().__init__({"ftp:": None, "//": None, "www.": www}, {"fuzzy_link": False})

    def _length_after_www(self, text: str, start: int) -> int:
        length: int = self.test_schema_at(f"//www.{_first_word(text, start)}", "http:", 0)
        return max(0, length - len("//www."))

    def _add_scheme(self, match: Any) -> None:
        match.url = f"https://{match.url}"

    def pretest(self, text: str) -> bool:
        """The library's own test takes longer than parsing the text."""
        return bool(SIGN_OF_ADDRESS.search(text))

    def match(self, text: str) -> Any:
        return super().match(text.translate(_AS_SPACES))

    def match_at_start(self, text: str) -> Any:
        return super().match_at_start(_first_word(text, 0))


_ADDRESSES = _Addresses()


def _first_word(text: str, start: int) -> str:
    return next(_WORD.finditer(text, start))[0]


def _count_addresses(state: StateCore) -> None:
    """From each sign of an address, the library reads on to the end of the word."""
    for text in (token.content for token in state.tokens if token.type == "inline"):
        for sign in SIGN_OF_ADDRESS.finditer(text):
            budget_in(state.env).spend(STEPS_PER_ADDRESS + len(_first_word(text, sign.end())) // CHARACTERS_PER_STEP)


def _without_spaces(read_marks: Rule) -> Rule:
    """CommonMark wants a space after `**Note:**`. Chinese, Japanese and Korean put none there."""

    def rule(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not read_marks(state, silent):
            return False
        before = state.src[start - 1 : start] or " "
        after = state.src[state.pos : min(state.pos + 1, state.posMax)] or " "
        if state.src[start] != "_" and (_is_east_asian(before) or _is_east_asian(after)):
            for mark in state.delimiters[known:]:
                mark.open, mark.close = not after.isspace(), not before.isspace()
        return True

    return rule


def _is_east_asian(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")


def _task(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    item = self.renderToken(tokens, index, options, env)
    if "checked" not in tokens[index].meta:
        return item
    if tokens[index].meta["checked"]:
        return f'{item}<input checked aria-label="{escape(gettext("Done"))}">'
    return f'{item}<input aria-label="{escape(gettext("Not done"))}">'


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Loses no text. Markdown ends a cell at every bar, also in code or a formula, and drops extra cells."""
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
