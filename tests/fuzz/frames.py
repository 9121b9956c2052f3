"""Markdown is inert, is the same by either renderer, and streams to what the whole text gives."""

import re
from html.parser import HTMLParser
from unittest.mock import patch

from chatapp.lib import markdown
from chatapp.lib.markdown import maths, simple
from chatapp.lib.markdown.stream import MarkdownStream, draw
from tests.fuzz.inputs import as_text, cut
from tests.lib import test_markdown, test_simple_markdown
from tests.lib.test_markdown import page

WORDS = [
    *test_markdown.BLOCKS,
    *test_markdown.INLINE,
    *test_markdown.HOSTILE,
    *test_simple_markdown.WORDS,
    *test_simple_markdown.MARKS,
    *test_simple_markdown.SIGNS,
    *["- [ ] ", "- [x] ", "$$", "\\[", "\\]", "\\(", "\\)", "<br>", "https://", "&#", "\u00a0", "\u2028", "\ufeff"],
]
SEEDS = [
    "## Steps\n\n1. One **bold** and `code`\n   - Nested _words_\n2. Two\n\nThat is all.",
    "Run:\n\n```\nx = 1\n```\n\nDone, so *far*.\n\n---\n\nTitle\n===\n",
    "Stock:\n\n| a | b |\n|---|--:|\n| `1|2` | x<br>y |\n\nDone",
    "So \\(x^2\\) and\n\\[\n\\frac{a}{b}\n\\]\nDone $a+b$\n\n$$\nx\n$$\n",
    "> Quoted [link](https://a.example 'title') and www.a.example\n> - [x] task\n\n    code\n\n~~gone~~",
    "* a\n\n  b\n* c\n\n+ d\n10) e\n",
    "**注意：**这是 desk@example.com。",
    *test_markdown.HOSTILE,
]
TAGS = {*test_markdown.TAGS.split(), *maths.TAGS.split(), "div", "button", "input"}
ATTRIBUTES = {*test_markdown.ATTRIBUTES, *maths.ATTRIBUTES.split(), "checked", "disabled"}


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS and set(dict(attributes)) <= ATTRIBUTES, f"raw HTML: {tag} {attributes}"
        address = re.sub(r"[\0- ]", "", dict(attributes).get("href") or "")
        scheme = re.match(r"(?ai)([a-z][a-z\d+.-]*):", address)
        assert not scheme or scheme[1].lower() in ("http", "https", "mailto"), f"a link can run: {address}"


def check(data):
    text = as_text(data).replace("\0", "\ufffd").encode(errors="replace").decode()  # The engine stores only such text.
    check_renderers(text)
    check_stream(text)


def check_renderers(text):
    html = markdown.render_part(text, markdown.Budget(), colours=False)
    Inert().feed(html)
    words = markdown.as_text(text)
    if simple.to_html(text) is not None:
        with patch.object(simple, "LONGEST", -1):
            full = markdown.render_part(text, markdown.Budget())
            if not full.startswith(markdown.PLAIN):
                assert html == full, f"the renderers differ: {html!r} {full!r}"
                assert words.split() == markdown.as_text(text).split(), "the renderers' words differ"


def check_stream(text):
    text += "\n\nend\n\nend\n"  # These close every block before them, except a fence that is still open.
    stream, sent = MarkdownStream(), []
    for chunk in cut(text):
        sent.append(stream.feed(chunk))
        while stream.is_due:
            sent.append(stream.take(draw(stream.open)))
        assert letters(page(sent)) == letters(page([stream.whole()])), "a page that joins late has other text"
        if sent[-1].inline and sent[-1].open is None:
            drawing = draw(stream.open)
            drawn = stream.whole().closed + drawing.closed + drawing.open
            shown, drawn = (html.replace("&nbsp;", "\xa0") for html in (page(sent), drawn))
            assert shown == drawn or markdown.PLAIN in drawn, f"words are misplaced: {shown!r} {drawn!r}"
    Inert().feed("".join(frame.closed + (frame.open or "") for frame in sent))
    closed, whole = without_colours(stream.whole().closed), without_colours(markdown.render(text))
    # A reference may be defined in another block, and each part of a stream has its own limit on cost.
    if "]:" not in text and markdown.PLAIN not in closed + whole:
        assert whole.startswith(closed), f"finished blocks differ from the whole: {closed!r} {whole!r}"


def letters(html):
    """Until a heavy block is drawn again, its last words may stand below it."""
    return re.sub(r"<[^>]*>|\s", "", html)


def without_colours(html):
    """Colouring is given up when the machine is busy."""
    return re.sub(r"</?span[^>]*>", "", html)


def read(text):
    markdown.render_part(text, markdown.Budget(), colours=False)
    draw(text[-3_900:], may_wait=False)
    draw(text, may_wait=False)
