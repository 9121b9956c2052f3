"""Markdown from a model, as HTML that can run nothing and fetch nothing."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.token import STANDARD_TYPES
from pygments.util import ClassNotFound

LONGEST_HIGHLIGHT = 20_000

_FORMATTER = HtmlFormatter(nowrap=True)
_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"
_ALIGNMENTS = {"left", "center", "right"}
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    allowed_classes={"span": set(STANDARD_TYPES.values()), "td": _ALIGNMENTS, "th": _ALIGNMENTS},
    url_schemes={"http", "https", "mailto"},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer nofollow",
)


def _highlight(code: str, language: str, _attributes: str) -> str:
    if len(code) > LONGEST_HIGHLIGHT:
        return ""
    try:
        return highlight(code, get_lexer_by_name(language, stripnl=False), _FORMATTER)
    except ClassNotFound:
        return ""


def _image_as_link(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # Loading an image would send its address, and whatever the model hid in it, to a stranger.
    address = str(tokens[index].attrs["src"])
    label = self.renderInlineAsText(tokens[index].children, options, env) or address
    return f'<a href="{escape(address)}">Image: {escape(label)}</a>'


def _cell(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # The content security policy forbids the inline style that aligns a column.
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrSet("class", str(style).removeprefix("text-align:"))
    return self.renderToken(tokens, index, options, env)


def _parser(**options: object) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20, **options})
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("th_open", _cell)
    parser.add_render_rule("td_open", _cell)
    return parser


_FULL = _parser(highlight=_highlight)
_QUICK = _parser()
_BLOCKS = _parser().disable("inline")


@lru_cache(maxsize=512)
def render(text: str) -> str:
    return _CLEANER.clean(_FULL.render(text))


def render_quickly(text: str) -> str:
    """Without highlighting, for text that is about to change."""
    return _CLEANER.clean(_QUICK.render(text))


def blocks(text: str) -> list[Token]:
    """The opening token of each top-level block."""
    return [token for token in _BLOCKS.parse(text) if token.level == 0 and token.map]
