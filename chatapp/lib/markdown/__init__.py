"""Markdown from a model, as HTML that can run nothing and fetch nothing. What would cost too much is plain text."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

import nh3
from django.utils.translation import get_language, gettext
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments.token import STANDARD_TYPES

from chatapp.lib.markdown import budget, extensions, maths, simple
from chatapp.lib.markdown.budget import Budget, TooCostly, budget_in
from chatapp.lib.text import storable

LONG_TEXT = 20_000  # A shorter one is kept rendered, in memory.
PLAIN = '<p class="plain">'  # This opens a text that would cost too much to render.

_TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"
_ALIGNMENTS = {"left", "center", "right"}
_CLEANER = nh3.Cleaner(
    tags={*_TAGS.split(), *maths.TAGS.split(), "button", "div", "input"},
    attributes={
        **{tag: set(maths.ATTRIBUTES.split()) for tag in maths.TAGS.split()},
        **{tag: {"dir"} for tag in ("ul", "blockquote", "table")},
        "a": {"href", "title"},
        "ol": {"start", "dir"},
        "div": {"data-language"},
        "button": {"aria-label"},
        "input": {"aria-label", "checked"},
    },
    allowed_classes={
        "span": set(STANDARD_TYPES.values()),
        "td": _ALIGNMENTS,
        "th": _ALIGNMENTS,
        "div": {"code-block"},
    },
    url_schemes={"http", "https", "mailto"},
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        "button": {"type": "button"},
        "input": {"type": "checkbox", "disabled": ""},
        **{tag: {"tabindex": "0"} for tag in ("pre", "table")},  # so that keys can scroll a wide one
    },
    link_rel="noopener noreferrer nofollow",
)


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


def _code(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    language = "".join(tokens[index].info.split()[:1])[:30]
    button = f'<button aria-label="{escape(gettext("Copy code"))}"><span></span></button>'
    code = ""
    if env["colours"]:
        code = budget_in(env).highlighter.html(tokens[index].content, language)
    code = f"<pre><code>{code or escape(tokens[index].content)}</code></pre>"
    return f'<div class="code-block" data-language="{escape(language)}">{button}{code}</div>\n'


def _own_direction(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # Only the outermost: text inside an element that has `dir` does not count for the one around it.
    if tokens[index].level == 0:
        tokens[index].attrSet("dir", "auto")
    return self.renderToken(tokens, index, options, env)


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": 40})
    parser.use(maths.plugin).use(extensions.plugin).use(budget.plugin)
    for block in ("bullet_list", "ordered_list", "blockquote", "table"):
        parser.add_render_rule(f"{block}_open", _own_direction)
    parser.add_render_rule("fence", _code)
    parser.add_render_rule("code_block", _code)
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("th_open", _cell)
    parser.add_render_rule("td_open", _cell)
    return parser


_PARSER = _parser()
_BLOCKS = _parser().disable("inline")


def render(text: str) -> str:
    return _short(text, get_language()) if len(text) < LONG_TEXT else render_part(text, Budget())


@lru_cache(maxsize=512)
def _short(text: str, _language: str) -> str:
    return render_part(text, Budget())


def render_part(text: str, budget: Budget, *, colours: bool = True) -> str:
    """The parts of an answer that streams share its budget. Text that is about to change goes without colours."""
    if (html := simple.to_html(text)) is not None:
        return html
    try:
        return _CLEANER.clean(_PARSER.render(text, {"budget": budget, "colours": colours}))
    except TooCostly:
        return f"{PLAIN}{escape(storable(text), quote=False)}</p>\n"


def as_text(text: str) -> str:
    """What a reader would see, without the marks and the addresses of links."""
    if (words := simple.to_text(text)) is not None:
        return words
    try:
        return " ".join(filter(None, map(_words, _PARSER.parse(text))))
    except TooCostly:
        return text


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    return " " if token.type in ("softbreak", "hardbreak") else token.content


def blocks(text: str, budget: Budget) -> list[Token]:
    """The opening token of each top-level block. Plain text has none."""
    try:
        return [token for token in _BLOCKS.parse(text, {"budget": budget}) if token.level == 0 and token.map]
    except TooCostly:
        return []
