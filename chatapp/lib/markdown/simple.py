"""Markdown that needs none of our extensions, by comrak, which takes a tenth of the time.

That is most of what models write: paragraphs, headings, lists, emphasis and inline code. A test holds the
result to that of our own parser.
"""

import re
import string
from functools import lru_cache
from unicodedata import east_asian_width

import comrak

LONGEST = 100_000
DEEPEST = 10

# Links, addresses, HTML, formulas, tables and struck text each need a sign that is not here.
_SIGNS = frozenset(f"{string.ascii_letters}{string.digits} \n!\"#%'()*+,-./:;=>?^_`{{}}‘’“”–—…")
_OURS_ALONE = ("://", "``", "****", "____")
# The two parsers differ on an empty item, and on code that spans lines.
_ODD_LINE = re.compile(r"^ *+(?:(?:[-+*]|\d++[.)]) *+)++$|^[^`\n]*+(?:`[^`\n]*+`[^`\n]*+)*+`", re.MULTILINE)
_TAG = re.compile(r"<(/?)(ul|ol|em|strong)\b")
_OPTIONS = comrak.RenderOptions()
_OPTIONS.hardbreaks = True


def to_html(text: str) -> str | None:
    """None if it is not such a text. It needs no cleaning, since no sign that opens a tag or a link gets in."""
    if len(text) > LONGEST or not all(map(_is_letter, set(text) - _SIGNS)):
        return None
    if any(mark in text for mark in _OURS_ALONE) or "www." in text.lower() or _ODD_LINE.search(text):
        return None
    html = comrak.render_markdown(text, render_options=_OPTIONS)
    if "<pre>" in html or "<blockquote>" in html:
        return None
    pieces, start, depth = [], 0, 0
    for tag in _TAG.finditer(html):
        if depth == 0 and tag[2] in ("ul", "ol"):
            end = html.index(">", tag.end())
            pieces += [html[start:end], ' dir="auto"']
            start = end
        depth += -1 if tag[1] else 1
        if depth > DEEPEST:
            return None
    return "".join([*pieces, html[start:]]).replace(" />", ">").replace("&quot;", '"')


def to_text(text: str) -> str | None:
    html = to_html(text)
    return html and " ".join(re.sub("<[^>]*>", "", html).replace("&gt;", ">").split())


@lru_cache(maxsize=4096)
def _is_letter(character: str) -> bool:
    """Of a script with spaces, in which emphasis follows CommonMark."""
    return character.isalpha() and east_asian_width(character) not in ("W", "F", "H")
