"""TeX in Markdown, as MathML, which a browser sets with no script, style sheet or font of ours.

The ready-made Markdown plug-ins know only dollars or only brackets, and take `$HOME/$USER` for a formula.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import tostring

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from chatapp.lib.internals import visiting_converter
from chatapp.lib.markdown.budget import budget_in

LONGEST = 2_000
MOST_LINES = 60
NODES_PER_CHARACTER = 3
TAGS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd "
    "mtext mtr munder munderover"
)
ATTRIBUTES = (
    "accent columnalign display displaystyle fence form largeop linethickness mathvariant maxsize minsize "
    "movablelimits notation scriptlevel stretchy width"
)

_FORMULA = re.compile(
    r"\\\((?P<round>.+?)\\\)|\\\[(?P<square>.+?)\\\]"
    r"|(?<![\w$])\$\$(?P<double>[^$`]+)\$\$(?![\w$])"
    r"|(?<![\w$])\$(?P<single>(?=[\w\\({\[|+-])[^$`\n]*[^$`\s\\(/*,:-])\$(?![\w$])",
    re.ASCII | re.DOTALL,
)
_SIGN = re.compile(r"[\\^_={}+<>]")
_MACRO = re.compile(r"\\(def|(re)?new(command|environment)|DeclareMathOperator)")  # a few can expand to gigabytes


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "maths", _inline)
    parser.block.ruler.before("fence", "maths", _block, {"alt": ["paragraph"]})
    parser.add_render_rule("maths", _render)


def _is_formula(found: re.Match[str]) -> bool:
    tex = found[found.lastgroup or 0]
    if _SIGN.search(tex):
        return True
    if found.lastgroup == "square":
        return tex[0].isspace()  # \[1\] is how Markdown writes plain brackets
    is_prose = bool(re.search(r"^\d\S* |[^\W\d]{2} | [^\W\d]{2}|\*\*", tex))
    return found.lastgroup == "round" or not is_prose


def _inline(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, min(state.posMax, state.pos + LONGEST))
    if not found and state.src.startswith(("\\(", "\\["), state.pos):
        budget_in(state.env).spend(min(LONGEST, state.posMax - state.pos) // 100)  # It looked this far for the end.
    if not found or not _is_formula(found):
        return False
    if not silent:
        budget_in(state.env).spend(len(found[0]))
        _fill(state.push("maths", "math", 0), found)
    state.pos = found.end()
    return True


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula on lines of its own, any of which might otherwise pass for a list item or a heading's underline."""
    if state.is_code_block(start) or not state.src.startswith(("$$", "\\["), state.bMarks[start] + state.tShift[start]):
        return False
    text = ""
    for line in range(start, min(end, start + MOST_LINES)):
        text += state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()
        if state.isEmpty(line) or state.sCount[line] < state.blkIndent or len(text) > LONGEST:
            return False
        if text.endswith(("$$", "\\]")) and (found := _FORMULA.match(text)):
            if found.end() < len(text) or not _is_formula(found):
                return False
            if not silent:
                budget_in(state.env).spend(len(text))
                token = state.push("maths", "math", 0)
                token.map, state.line = [start, line + 1], line + 1
                _fill(token, found)
            return True
        text += "\n"
    return False


def _fill(token: Token, found: re.Match[str]) -> None:
    token.content = found[found.lastgroup or 0].strip()
    token.info = "block" if found.lastgroup in ("square", "double") else "inline"


def _render(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return _mathml(tokens[index].content, tokens[index].info)


@dataclass
class _Room:
    """A command such as \\sideset sets its argument twice, so each one around another doubles the work."""

    left: int

    def spend(self, node: Any) -> Any:
        self.left -= 1 + len(node.text or "") // NODES_PER_CHARACTER
        if self.left < 0:
            raise ValueError("the formula is too large")
        return node


@lru_cache(maxsize=1024)
def _mathml(tex: str, display: str) -> str:
    source = f"<code>{html.escape(tex)}</code>"
    if _MACRO.search(tex):
        return source
    converter = visiting_converter(_Room(NODES_PER_CHARACTER * len(tex) + 20).spend, display=display)
    try:
        math = converter.convert_to_element(tex)
        # The library writes symbols as entities, and its own way to undo the double escape also frees `<` in \text{}.
        for element in math.iter():
            element.text = element.text and html.unescape(element.text)
        return tostring(math, encoding="unicode", short_empty_elements=False)
    except Exception:  # its errors share no base class
        return source
