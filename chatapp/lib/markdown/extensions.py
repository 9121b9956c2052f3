"""What models write and CommonMark does not read: bare addresses, tasks, and emphasis in scripts that use no spaces."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any
from unicodedata import east_asian_width

from django.utils.translation import gettext
from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis, strikethrough
from markdown_it.token import Token

from chatapp.lib.markdown.budget import CHARACTERS_PER_STEP, budget_in

SIGN_OF_ADDRESS = re.compile(r"://|www\.|@", re.IGNORECASE)
STEPS_PER_ADDRESS = 25
_WIDE_PUNCTUATION = (
    "，。、；：！？（）【】「」『』《》"  # It ends an address, as no space follows one in these scripts.
)
_AS_SPACES = str.maketrans(dict.fromkeys(_WIDE_PUNCTUATION, " "))
_WORD = re.compile(rf"[^\s{_WIDE_PUNCTUATION}]{{0,10000}}")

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
