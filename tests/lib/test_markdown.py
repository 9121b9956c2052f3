import re
from html import escape
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.lib import markdown
from chatapp.lib.markdown import maths
from chatapp.lib.markdown.stream import LONG_BLOCK, MarkdownStream, draw

BLOCKS = ["\n", "\n\n", "\r\n", "\r", "- ", "1. ", "2", "# ", "> ", "```", "```py\n", "~~~", "    ", "  ", "---", "="]
INLINE = ["word", " ", "**", "*", "`", "|a|b|\n", "|-|-:|\n", "[a](https://a.example)", "\\", "$1", "$x$"]
HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    '<a hx-post="/x">',
    "![a](https://a.example/x.png)",
    "![a][r]",
    "\n\n[r]: https://a.example/x.png\n",
    "[a](javascript:alert(1))",
    "[a](JaVa&#9;script:x)",
    "![a](data:image/png;base64,AAAA)",
    '[a](x "\\" onclick=\\"y")',
    "```html\n",
    "$\\text{<a href=//a.example hx-get=/x><button>}$",
    "\\(\\href{javascript:x}{a} \\style{color:red}{b} \\class{card}{c}\\)",
    '```"><svg>\n',
]
ATTRIBUTES = {
    "href",
    "title",
    "target",
    "rel",
    "class",
    "start",
    "dir",
    "tabindex",
    "type",
    "aria-label",
    "data-language",
}
TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"


def texts(pieces):
    return st.lists(st.sampled_from(pieces), min_size=4, max_size=25).map("".join)


def frames(text, size):
    stream, sent = MarkdownStream(), []
    for start in range(0, len(text), size):
        sent.append(stream.feed(text[start : start + size]))
        if stream.is_due:
            sent.append(stream.take(draw(stream.open)))
    return stream, sent


def page(sent):
    """The HTML that static/js/stream.js makes of these frames."""
    closed = shown = ""
    for frame in sent:
        closed = ("" if frame.whole else closed) + frame.closed
        shown = shown if frame.open is None else frame.open
        at = re.search(r"(?:</\w+>|<td[^>]*>|\n)*\Z", shown).start() if frame.inline else len(shown)
        shown = shown[:at] + escape(frame.plain, quote=False) + shown[at:]
    return closed + shown


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in f"{TAGS} div button {maths.TAGS}".split()
        assert set(dict(attributes)) <= (set(maths.ATTRIBUTES.split()) if tag[0] == "m" else ATTRIBUTES)
        assert urlsplit(dict(attributes).get("href", "")).scheme in ("", "http", "https", "mailto")


@given(texts(BLOCKS + INLINE + HOSTILE * 2), st.integers(5, 40))
def test_nothing_can_run_or_fetch_in_the_answer_or_any_frame(text, size):
    for html in [markdown.render(text), *(frame.closed + (frame.open or "") for frame in frames(text, size)[1])]:
        Inert().feed(html)


@settings(max_examples=300)
@given(texts(BLOCKS + INLINE), st.integers(1, 9))
def test_any_chunking_ends_in_the_same_html_and_finished_blocks_are_final(text, size):
    # Two more paragraphs close every block before them, except a code fence that is still open.
    text += "\n\nend\n\nend\n"
    stream, sent = frames(text, size)
    closed = "".join(frame.closed for frame in sent)
    assert closed == stream.whole().closed
    assert markdown.render(text).startswith(closed)
    assert page(sent) == page(frames(text, len(text))[1])


@settings(max_examples=300)
@given(
    texts(BLOCKS + INLINE + ["word", " and", ", so. ", "_", "[", "](", ")", "|", "é", "&", ";"] * 2), st.integers(1, 5)
)
def test_words_that_go_out_unrendered_show_where_rendering_would_put_them(text, size):
    stream, sent = MarkdownStream(), []
    for start in range(0, len(text), size):
        sent.append(stream.feed(text[start : start + size]))
        if sent[-1].inline:
            assert page(sent) == page([stream.whole()]) == stream.whole().closed + draw(stream.open).open


def test_most_of_a_sentence_needs_no_rendering():
    _, sent = frames("A **bold** start, and then a long sentence of plain words that goes on and on.", 4)
    assert [frame.open is None for frame in sent] == [False] * 3 + [True] * 17


@pytest.mark.parametrize("text", ["![Chart](https://a.example/x.png)", "![Chart][r]\n\n[r]: https://a.example/x.png"])
def test_an_image_becomes_a_link(text):
    assert 'href="https://a.example/x.png"' in markdown.render(text)
    assert ">Image: Chart</a>" in markdown.render(text)


def test_dollar_signs_are_text():
    assert markdown.render("Refund **$1.50** now and $4 later") == (
        "<p>Refund <strong>$1.50</strong> now and $4 later</p>\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        "From $5 to $10",
        "It is $5-$10, or US$7 and CA$9",
        "Pay $5 or 6$ today",
        "Set $HOME/$USER and $PATH:$PWD",
        "Rated $$ or $$$, not $",
        "$$ is cheap and $$ is not",
        "| a | b |\n|-|-|\n| $5 | $6 |",
        "Use `$x$` or `\\(x\\)`",
        "As in \\[1\\] and \\$x\\$",
    ],
)
def test_prices_and_variables_are_no_formulas(text):
    assert "<math" not in markdown.render(text)


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("So $x^2$.", "inline"),
        ("即$x^2$是", "inline"),
        ("It costs $5, so \\( x^2 \\)", "inline"),
        ("So $$x^2$$ it is", "block"),
        ("So:\n\\[\nx^2\n=\n- 1\n\\]\nDone", "block"),
        ("1. So:\n   $$\n   x^2\n   + 1\n   $$", "block"),
    ],
)
def test_formulas_become_mathml(text, display):
    assert f'<math display="{display}"><mrow><msup><mi>x</mi><mn>2</mn></msup>' in markdown.render(text)


@pytest.mark.parametrize("tex", ["x^1^2", "\\def\\a{\\a\\a}\\a", "{" * 990 + "x" + "}" * 990])
def test_a_formula_that_cannot_be_set_shows_its_source(tex):
    assert markdown.render(f"\\({tex}\\)") == f"<p><code>{tex}</code></p>\n"


def test_markup_in_a_formula_is_text():
    assert "<mtext>&lt;hr&gt;</mtext>" in markdown.render("\\(\\text{<hr>}\\)")


@pytest.mark.parametrize(
    "text",
    [
        "Hi **bold** and `code` here",
        "Run:\n\n```py\nx = 1\n```\n\nDone",
        "Stock:\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\nDone",
        "So \\(x^2\\) and\n\\[\n\\frac{a}{b}\n\\]\nDone",
    ],
)
def test_no_marker_flashes_by(text):
    assert [frame.open for frame in frames(text, 1)[1] if set("*`|\\^") & set((frame.open or "") + frame.plain)] == []


@pytest.mark.parametrize("line", ["word ", "- word\n", "|word|\n"])
@pytest.mark.parametrize("delay", [0, 3])
def test_a_long_block_is_seldom_rendered_again_and_loses_nothing(line, delay):
    stream, drawing, drawn = MarkdownStream(), None, []
    sent = [stream.feed("|a|\n|-|\n\n"[: 8 if "|" in line else 9])]
    for number in range(100):
        sent.append(stream.feed(line * 30 + ("\n\nMore.\n\n" if number == 60 else "")))
        if stream.is_due and not drawing:
            drawing, ready_at = draw(stream.open), number + delay
            drawn.append(len(stream.open))
        if drawing and number == ready_at:
            sent.append(stream.take(drawing))
            drawing = None
    assert page(sent).count("word") == page([stream.whole()]).count("word") == 3000
    assert sum(drawn) < 12 * 3000 * len(line)
    assert len(stream.open) < 3000 * len(line) - LONG_BLOCK  # the first block was closed


def test_code_is_coloured_away_from_the_event_loop(monkeypatch):
    stream, text = MarkdownStream(), "```python\nimport os\n```\n\nThat is all.\n\nReally."
    with monkeypatch.context() as patch:
        patch.setattr(
            "chatapp.lib.markdown.highlighting.Highlighter.html", lambda *_: pytest.fail("`feed` waited for colours")
        )
        sent = [stream.feed(letter) for letter in text]
    assert stream.is_due
    sent.append(stream.take(draw(stream.open)))
    assert ('<span class="kn">import</span>' in page(sent), stream.is_due) == (True, False)


@pytest.mark.parametrize("formula", ["\\[\nx\n- 1\n\\]", "$$\nx^2\n=\n1\n+ y\n$$"])
def test_the_lines_of_a_formula_do_not_finish_as_a_list_or_a_heading_before_its_end_arrives(formula):
    text = f"So:\n{formula}\n\nThat is all.\n"
    assert page(frames(text, 1)[1]) == markdown.render(text)
